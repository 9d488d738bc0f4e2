# On request the definitions of stopped VMs leave too, and need no memory.
settings: {policy: balance, failover: 0}
hosts:
  - {name: old, cpus: 16, memory: 64GiB, state: maintenance, drain_stopped: true}
  - {name: h2, cpus: 16, memory: 8GiB}
vms:
  - {name: archive, host: old, vcpus: 4, memory: 32GiB, state: stopped}
  - {name: local, host: old, vcpus: 4, memory: 2GiB, state: stopped, needs: {disks: [/var/lib/local.img]}}
