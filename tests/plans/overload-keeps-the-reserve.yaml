# The small host has memory free, but it is reserved.
settings: {policy: balance, failover: 0}
hosts:
  - {name: big, cpus: 16, memory: 64GiB}
  - {name: small, cpus: 16, memory: 24GiB, reserved_memory: 6GiB}
vms:
  - {name: web0, host: big, vcpus: 4, memory: 12GiB}
  - {name: web1, host: big, vcpus: 4, memory: 12GiB}
  - {name: web2, host: big, vcpus: 4, memory: 12GiB}
  - {name: web3, host: big, vcpus: 4, memory: 12GiB}
  - {name: web4, host: big, vcpus: 4, memory: 12GiB}
  - {name: db, host: small, vcpus: 4, memory: 8GiB, movable: never}
