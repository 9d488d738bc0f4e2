# Overcommit allows the allocations, but nothing may use more memory than a host has. The host's own
# memory counts, and so does that of a VM that is still leaving. The one that just fits goes.
#? move large own-load
settings: {policy: none, failover: 0, memory_overcommit: 3}
hosts:
  - {name: drained, cpus: 8, memory: 64GiB, state: maintenance}
  - {name: own-load, cpus: 8, memory: 32GiB, memory_other: 14GiB}
  - {name: left, cpus: 8, memory: 32GiB}
  - {name: full, cpus: 8, memory: 32GiB}
vms:
  - {name: large, host: drained, vcpus: 1, memory: 20GiB}
  - {name: just-fits, host: drained, vcpus: 1, memory: 30GiB, memory_used: 18GiB}
  - {name: leaving, host: left, migrating_to: full, vcpus: 1, memory: 16GiB}
  - {name: stray, host: full, vcpus: 1, memory: 17GiB, memory_used: 2GiB, movable: never}
