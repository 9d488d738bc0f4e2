# A target is filled by what VMs are allocated, however little they use, and debited as it fills.
#? explain db4
settings: {policy: balance, failover: 0}
hosts:
  - {name: old, cpus: 16, memory: 64GiB, state: maintenance}
  - {name: h2, cpus: 16, memory: 48GiB}
  - {name: h3, cpus: 16, memory: 32GiB}
vms:
  - {name: db1, host: old, vcpus: 4, memory: 20GiB, memory_used: 2GiB}
  - {name: db2, host: old, vcpus: 4, memory: 20GiB, memory_used: 2GiB}
  - {name: db3, host: old, vcpus: 4, memory: 20GiB, memory_used: 2GiB}
  - {name: db4, host: old, vcpus: 4, memory: 20GiB, memory_used: 2GiB}
