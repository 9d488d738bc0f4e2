# A target with an older QEMU is used only when no other has room, however empty it is. A patch release is no older.
settings: {policy: balance, failover: 0, tolerance: 1}
hosts:
  - {name: old, cpus: 16, memory: 64GiB, state: maintenance, facts: {qemu_version: 8.2.2}}
  - {name: older-qemu, cpus: 16, memory: 64GiB, facts: {qemu_version: 7.2.0}}
  - {name: same-qemu, cpus: 16, memory: 64GiB, facts: {qemu_version: 8.2.0}}
vms:
  - {name: a, host: old, vcpus: 1, memory: 16GiB}
  - {name: b, host: old, vcpus: 1, memory: 15GiB}
  - {name: resident, host: same-qemu, vcpus: 1, memory: 40GiB}
