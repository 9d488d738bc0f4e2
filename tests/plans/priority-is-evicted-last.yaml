# Room for wide can be made on either host, and is made where the VM of lower priority is.
settings: {failover: 0, tolerance: 1, thresholds: {memory: {high: 1}}}
hosts:
  - {name: old, cpus: 16, memory: 16GiB, state: maintenance}
  - {name: h1, cpus: 16, memory: 16GiB}
  - {name: h2, cpus: 16, memory: 16GiB}
vms:
  - {name: wide, host: old, vcpus: 1, memory: 14GiB}
  - {name: db, host: h1, vcpus: 1, memory: 4GiB, priority: 1}
  - {name: test, host: h2, vcpus: 1, memory: 6GiB}
