# A copy in flight uses up room. A VM's own stale copy is room, and is not in its way.
settings: {policy: balance, failover: 0, migration: {tls: false, copy_storage: drain}}
hosts:
  - {name: old, cpus: 16, memory: 64GiB, state: maintenance}
  - {name: h2, cpus: 16, memory: 64GiB,
     local_pools: [{name: a, path: /a, size: 100GiB, free: 45GiB, volumes: [back.img, moving.img]}]}
vms:
  - {name: moving, host: old, migrating_to: h2, vcpus: 1, memory: 8GiB, local_disks: [{path: /a/moving.img, data: 30GiB}]}
  - {name: back, host: old, vcpus: 1, memory: 4GiB, local_disks: [{path: /a/back.img, data: 42GiB}],
     stale_copies: [{host: h2, path: /a/back.img, data: 40GiB}]}
  - {name: late, host: old, vcpus: 1, memory: 2GiB, local_disks: [{path: /a/late.img, data: 10GiB}]}
