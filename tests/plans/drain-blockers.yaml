# Each VM that cannot leave has its own reason, and holds up no other.
#? explain old
settings: {policy: balance, failover: 0}
hosts:
  - {name: old, cpus: 16, memory: 64GiB, state: maintenance}
  - {name: h2, cpus: 16, memory: 64GiB}
vms:
  - {name: gpu, host: old, vcpus: 4, memory: 2GiB, movable: never}
  - {name: snap, host: old, vcpus: 4, memory: 2GiB, needs: {blockers: [has a snapshot]}}
  - {name: local, host: old, vcpus: 4, memory: 2GiB, needs: {disks: [/var/lib/local.img]}}
  - {name: lvm, host: old, vcpus: 4, memory: 2GiB, needs: {pools: [vg0]}}
  - {name: lost, host: old, vcpus: 4, memory: 2GiB, frozen: its last move has no known outcome}
  - {name: failed, host: old, vcpus: 4, memory: 2GiB, barriers: [{host: h2, reason: a move there timed out}]}
  - {name: rare, host: old, vcpus: 4, memory: 2GiB, movable: drain-only}
  - {name: recent, host: old, vcpus: 4, memory: 2GiB, cooldown: 10m}
  - {name: off, host: old, vcpus: 4, memory: 2GiB, state: stopped}
