# Of two VMs that relieve a host equally, the one with less to copy moves, at the measured speed.
#? explain heavy
settings: {failover: 0, migration: {tls: false, copy_storage: always}}
hosts:
  - {name: h1, cpus: 4, memory: 64GiB, migration_rates: [{to: h2, rate: 100MiB/s}]}
  - {name: h2, cpus: 4, memory: 64GiB, local_pools: [{name: a, path: /a, size: 1TiB, free: 1TiB}]}
vms:
  - {name: heavy, host: h1, vcpus: 2, memory: 2GiB, cpu_used: 2, local_disks: [{path: /a/heavy.img, data: 200GiB}]}
  - {name: light, host: h1, vcpus: 2, memory: 4GiB, cpu_used: 2, local_disks: [{path: /a/light.img, data: 2GiB}]}
