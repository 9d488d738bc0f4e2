# `drain` allows copies for a drain alone. A running VM's writable disk needs QEMU's TLS.
settings: {policy: balance, failover: 0, migration: {copy_storage: drain}}
hosts:
  - {name: old, cpus: 16, memory: 64GiB, state: maintenance, drain_stopped: true, facts: {qemu_tls: true}}
  - {name: busy, cpus: 4, memory: 64GiB, facts: {qemu_tls: true}}
  - {name: h3, cpus: 16, memory: 64GiB, facts: {qemu_tls: false},
     local_pools: [{name: a, path: /a, size: 1TiB, free: 1TiB}]}
vms:
  - {name: live, host: old, vcpus: 1, memory: 8GiB, local_disks: [{path: /a/live.img, data: 1GiB}]}
  - {name: seeded, host: old, vcpus: 1, memory: 4GiB, local_disks: [{path: /a/seed.iso, kind: read-only, data: 1MiB}]}
  - {name: stopped, host: old, vcpus: 1, memory: 2GiB, state: stopped,
     local_disks: [{path: /a/stopped.img, data: 1GiB}, {path: /nvram/stopped.fd, kind: nvram, data: 1MiB}]}
  - {name: hot1, host: busy, vcpus: 2, memory: 2GiB, cpu_used: 2, local_disks: [{path: /a/1.iso, kind: read-only, data: 1MiB}]}
  - {name: hot2, host: busy, vcpus: 2, memory: 2GiB, cpu_used: 2, local_disks: [{path: /a/2.iso, kind: read-only, data: 1MiB}]}
