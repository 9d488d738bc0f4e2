# A rule is repaired though load is even, by moving the VM that repairs two at once.
settings: {policy: balance, failover: 0}
hosts:
  - {name: h1, cpus: 16, memory: 64GiB}
  - {name: h2, cpus: 16, memory: 64GiB}
vms:
  - {name: a, host: h1, vcpus: 4, memory: 2GiB}
  - {name: b, host: h1, vcpus: 4, memory: 4GiB}
  - {name: c, host: h1, vcpus: 4, memory: 2GiB}
  - {name: x, host: h2, vcpus: 4, memory: 8GiB}
rules:
  - {name: ab, type: apart, vms: [a, b]}
  - {name: bc, type: apart, vms: [b, c]}
