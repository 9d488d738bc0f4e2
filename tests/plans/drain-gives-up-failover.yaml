# A drain may give up N+1 capacity, and says so.
settings: {policy: balance, failover: 1}
hosts:
  - {name: old, cpus: 16, memory: 16GiB, state: maintenance}
  - {name: h2, cpus: 16, memory: 16GiB}
  - {name: h3, cpus: 16, memory: 16GiB}
vms:
  - {name: a, host: old, vcpus: 4, memory: 8GiB}
  - {name: b, host: h2, vcpus: 4, memory: 6GiB}
  - {name: c, host: h3, vcpus: 4, memory: 6GiB}
