# The fast average has followed a spike that the window says is no overload.
settings: {failover: 0, tolerance: 100%}
hosts:
  - {name: h1, cpus: 8, memory: 64GiB}
  - {name: h2, cpus: 8, memory: 64GiB}
vms:
  - {name: a, host: h1, vcpus: 8, memory: 4GiB, cpu_used: 2.5, forecast: {observed: 6h, fast: {mean: 5, error: 0.01}, medium: {mean: 2, error: 0.1}, slow: {mean: 2, error: 0.1}, variance: 0.02, skew: 0.1}}
  - {name: b, host: h1, vcpus: 4, memory: 4GiB, cpu_used: 3}
