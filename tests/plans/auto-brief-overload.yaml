# h1 has only just passed its threshold, and its VMs are large.
settings: {failover: 0, tolerance: 100%}
hosts:
  - {name: h1, cpus: 8, memory: 128GiB, overloaded_for: 0s}
  - {name: h2, cpus: 8, memory: 64GiB}
vms:
  - {name: a, host: h1, vcpus: 8, memory: 48GiB, cpu_used: 3.3}
  - {name: b, host: h1, vcpus: 8, memory: 48GiB, cpu_used: 3.3}
