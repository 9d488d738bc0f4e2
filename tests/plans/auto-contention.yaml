# h1 is half idle, yet its VMs wait to run. h3 stalls on memory and has nothing that may move.
settings: {failover: 0, tolerance: 100%}
hosts:
  - {name: h1, cpus: 8, memory: 64GiB}
  - {name: h2, cpus: 8, memory: 64GiB}
  - {name: h3, cpus: 8, memory: 64GiB, memory_pressure: 30%}
vms:
  - {name: a, host: h1, vcpus: 4, memory: 8GiB, cpu_used: 2, cpu_delay: 0.6}
  - {name: b, host: h1, vcpus: 4, memory: 4GiB, cpu_used: 2, cpu_delay: 0.6}
  - {name: c, host: h2, vcpus: 4, memory: 4GiB, cpu_used: 2}
  - {name: d, host: h3, vcpus: 4, memory: 32GiB, cpu_used: 0.5, movable: never}
