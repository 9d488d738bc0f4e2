# The window, not its last sample, decides.
settings: {policy: balance, failover: 0}
hosts:
  - {name: h1, cpus: 8, memory: 64GiB}
  - {name: h2, cpus: 8, memory: 64GiB}
vms:
  - {name: a, host: h1, vcpus: 4, memory: 2GiB, cpu_used: [1, 1, 1, 1, 1, 4]}
  - {name: b, host: h1, vcpus: 4, memory: 2GiB, cpu_used: [1, 1, 1, 1, 1, 4]}
  - {name: c, host: h2, vcpus: 4, memory: 2GiB, cpu_used: 3}
