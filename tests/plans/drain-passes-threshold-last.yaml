# A drain overloads a target when nothing else will do, and says so.
settings: {policy: balance, failover: 0}
hosts:
  - {name: old, cpus: 16, memory: 64GiB, state: maintenance}
  - {name: h2, cpus: 8, memory: 64GiB}
vms:
  - {name: web, host: old, vcpus: 4, memory: 2GiB, cpu_used: 3}
  - {name: db, host: h2, vcpus: 4, memory: 2GiB, cpu_used: 4, movable: never}
