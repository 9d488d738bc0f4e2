# Room is judged by allocation, however little is in use.
settings: {policy: balance, failover: 1}
hosts:
  - {name: h1, cpus: 16, memory: 32GiB}
  - {name: h2, cpus: 16, memory: 32GiB}
vms:
  - {name: a, host: h1, vcpus: 4, memory: 20GiB, memory_used: 1GiB}
  - {name: b, host: h2, vcpus: 4, memory: 20GiB, memory_used: 1GiB}
