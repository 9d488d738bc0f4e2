# Pressure is a share of the busy threads. Here those are the two that one VM is pinned to.
settings: {failover: 0, tolerance: 100%}
hosts:
  - {name: h1, cpus: 64, memory: 64GiB, cpu_pressure: 90%}
  - {name: h2, cpus: 64, memory: 64GiB}
vms:
  - {name: pinned, host: h1, vcpus: 8, memory: 4GiB, cpu_used: 1.8}
  - {name: b, host: h1, vcpus: 8, memory: 4GiB, cpu_used: 0.2}
