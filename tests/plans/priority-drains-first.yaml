# There is room for one.
settings: {failover: 0}
hosts:
  - {name: old, cpus: 16, memory: 32GiB, state: maintenance}
  - {name: h2, cpus: 16, memory: 12GiB}
vms:
  - {name: test, host: old, vcpus: 1, memory: 8GiB}
  - {name: db, host: old, vcpus: 1, memory: 6GiB, priority: 1}
