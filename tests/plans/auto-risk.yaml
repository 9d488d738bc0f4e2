# Both hosts are below the threshold, but the VMs on h1 burst.
#? explain h1
settings: {failover: 0, tolerance: 100%}
hosts:
  - {name: h1, cpus: 8, memory: 64GiB}
  - {name: h2, cpus: 8, memory: 64GiB}
vms:
  - {name: a, host: h1, vcpus: 8, memory: 4GiB, cpu_used: 3, forecast: &bursty {observed: 6h, fast: {mean: 3, error: 4}, medium: {mean: 3, error: 2.2}, slow: {mean: 3, error: 2}, variance: 2}}
  - {name: b, host: h1, vcpus: 8, memory: 2GiB, cpu_used: 3, forecast: *bursty}
  - {name: c, host: h2, vcpus: 2, memory: 4GiB, cpu_used: 1}
