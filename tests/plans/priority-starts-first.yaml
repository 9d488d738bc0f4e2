# There is room for one, and the later arrival takes it.
settings: {failover: 0}
hosts:
  - {name: h1, cpus: 16, memory: 12GiB}
vms:
  - {name: test, vcpus: 1, memory: 8GiB, priority: -1}
  - {name: db, vcpus: 1, memory: 6GiB}
