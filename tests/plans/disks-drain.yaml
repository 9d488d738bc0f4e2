# A drain copies local disks only to a host that has the pool, the room and no file of that name.
#? explain stuck
settings: {policy: balance, failover: 0, migration: {tls: false}}
hosts:
  - {name: old, cpus: 16, memory: 64GiB, state: maintenance, drain_copies: true}
  - {name: no-pool, cpus: 16, memory: 512GiB}
  - {name: small, cpus: 16, memory: 256GiB,
     local_pools: [{name: a, path: /a, size: 100GiB, free: 55GiB, volumes: [named.img]},
                   {name: b, path: /b/, size: 100GiB, free: 55GiB}]}
  - {name: large, cpus: 16, memory: 64GiB,
     local_pools: [{name: a, path: /a, size: 1TiB, free: 61GiB, volumes: [seed.iso]}]}
vms:
  - {name: first, host: old, vcpus: 1, memory: 8GiB, local_disks: [{path: /b/first.img, data: 30GiB}]}
  - {name: second, host: old, vcpus: 1, memory: 4GiB,
     local_disks: [{path: /a/second.img, data: 30GiB}, {path: /a/seed.iso, kind: read-only, data: 20GiB}]}
  - {name: named, host: old, vcpus: 1, memory: 2GiB, local_disks: [{path: /a/named.img, data: 1GiB}]}
  - {name: stuck, host: old, vcpus: 1, memory: 1GiB, local_disks: [{path: /a/stuck.img, data: 100GiB}]}
  - {name: lvm, host: old, vcpus: 1, memory: 1GiB,
     local_disks: [{path: /dev/vg/lvm, data: 0MiB, problem: is a block device}]}
