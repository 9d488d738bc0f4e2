# All are idle. The reservations overload h1, keep a new VM out, and count up to a VM's size only.
settings: {failover: 0, memory_overcommit: 2}
hosts:
  - {name: h1, cpus: 8, memory: 32GiB}
  - {name: h2, cpus: 8, memory: 32GiB}
vms:
  - {name: a, host: h1, vcpus: 4, memory: 16GiB, memory_used: 1GiB, reserved_cpu: 4, reserved_memory: 14GiB}
  - {name: b, host: h1, vcpus: 4, memory: 14GiB, memory_used: 1GiB, reserved_cpu: 2000, reserved_memory: 14GiB}
  - {name: new, vcpus: 1, memory: 16GiB}
#? explain a
