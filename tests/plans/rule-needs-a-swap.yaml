# The only host allowed is full, so a VM comes the other way first.
settings: {policy: balance, failover: 0}
hosts:
  - {name: h1, cpus: 16, memory: 16GiB}
  - {name: licensed, cpus: 16, memory: 8GiB}
vms:
  - {name: oracle, host: h1, vcpus: 4, memory: 6GiB}
  - {name: web, host: licensed, vcpus: 4, memory: 6GiB}
rules:
  - {name: licence, type: only-on, vms: [oracle], hosts: [licensed]}
