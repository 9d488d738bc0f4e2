# There is room for three. Priority counts before size, and a submitted VM comes after them all.
settings: {policy: balance, failover: 0}
hosts:
  - {name: dead, cpus: 16, memory: 64GiB, state: off, stay_off: it was fenced}
  - {name: h2, cpus: 16, memory: 16GiB}
vms:
  - {name: submitted, vcpus: 1, memory: 4GiB, priority: 100}
  - {name: negative, lost: true, vcpus: 1, memory: 4GiB, priority: -1}
  - {name: small, lost: true, vcpus: 1, memory: 4GiB}
  - {name: large, lost: true, vcpus: 1, memory: 8GiB}
  - {name: first, lost: true, vcpus: 1, memory: 2GiB, priority: 10}
