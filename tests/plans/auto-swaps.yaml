# h1 is short of CPU and h2 of memory. No single move would help.
settings: {failover: 0}
hosts:
  - {name: h1, cpus: 8, memory: 64GiB}
  - {name: h2, cpus: 8, memory: 64GiB}
vms:
  - {name: cpu1, host: h1, vcpus: 4, memory: 8GiB, cpu_used: 2.5}
  - {name: cpu2, host: h1, vcpus: 4, memory: 8GiB, cpu_used: 2.5}
  - {name: ram1, host: h2, vcpus: 4, memory: 20GiB, cpu_used: 1}
  - {name: ram2, host: h2, vcpus: 4, memory: 20GiB, cpu_used: 1}
