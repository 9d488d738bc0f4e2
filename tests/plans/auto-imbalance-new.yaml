# As auto-imbalance-lasted, but for only an hour.
#? explain a
time: 2024-01-08T05:30:00Z
settings: {failover: 0}
hosts:
  - {name: h1, cpus: 8, memory: 64GiB}
  - {name: h2, cpus: 8, memory: 64GiB}
vms:
  - {name: a, host: h1, vcpus: 8, memory: 32GiB, cpu_used: 2.5, memory_used: 1GiB, forecast: &past {observed: 7d, fast: {mean: 2.5}, medium: {mean: 2.5}, slow: {mean: 2.5}, history: OTk5OTk5OTk5OTk5OTk5OTk5OTk5OTk5OTk5OTk5OTk5OTk5OTk5OTk5OTk5OTk5OTk5OTk5OTk5OTk5OTk5OTk5OTk5OTk5OTk5OTk5OTk5OTk5OTk5OTk5OTk5OTk5OTk5OTk5OTk5OTk5OTk5OTk5OTk5OTk5OTk5OTk5OTk5OTk5OTk5OTk5OTk5OTk5OTk5OTk5OTk5OTk5OTk5OTk5OTk5OTk5OTk5OTk5OTk5OTk5OTk5OTk5OTk5OTk5OTk5OTk5OTk5hIQ5OTk5OTk5OTk5OTk5OTk5OTk5OTk5OTk5OTk5OTk5OTk5OTk5OTk5OTk5OTk5OTk5OTk5OTk5OTk5OTk5OTk5OTk5OTk5OTk5OTk5OTk5OTk5OTk5OTk5OTk5OTk5OTk5OTk5OTk5OTk5OTk5OTk5OTk5OTk5OTk5OTk5OTk5OTk5OTk5QEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEA=}}
  - {name: b, host: h1, vcpus: 8, memory: 32GiB, cpu_used: 2.5, memory_used: 1GiB, forecast: *past}
