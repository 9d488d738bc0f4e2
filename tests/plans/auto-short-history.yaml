# Having watched two steady VMs for only a moment is no reason to separate them.
settings: {failover: 0, tolerance: 100%}
hosts:
  - {name: h1, cpus: 8, memory: 64GiB}
  - {name: h2, cpus: 8, memory: 64GiB}
vms:
  - {name: a, host: h1, vcpus: 8, memory: 4GiB, cpu_used: 3, forecast: &new {observed: 10s, fast: {mean: 3}, medium: {mean: 3}, slow: {mean: 3}}}
  - {name: b, host: h1, vcpus: 8, memory: 4GiB, cpu_used: 3, forecast: *new}
