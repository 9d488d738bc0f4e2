# A hard rule may pass a threshold but not physical memory, so another VM makes way first.
settings: {policy: none, failover: 0, memory_overcommit: 2}
hosts:
  - {name: a, cpus: 8, memory: 32GiB}
  - {name: b, cpus: 8, memory: 32GiB}
vms:
  - {name: db, host: a, vcpus: 1, memory: 24GiB}
  - {name: fixed, host: b, vcpus: 1, memory: 7GiB, movable: never}
  - {name: web, host: b, vcpus: 1, memory: 4GiB}
rules:
  - {name: licence, type: only-on, vms: [db], hosts: [b]}
