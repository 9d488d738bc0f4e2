# No host has room until a smaller VM moves.
settings: {policy: balance, failover: 0}
hosts:
  - {name: old, cpus: 16, memory: 32GiB, state: maintenance}
  - {name: h2, cpus: 16, memory: 32GiB}
  - {name: h3, cpus: 16, memory: 32GiB}
vms:
  - {name: big, host: old, vcpus: 4, memory: 24GiB}
  - {name: web, host: h2, vcpus: 4, memory: 10GiB}
  - {name: mail, host: h3, vcpus: 4, memory: 14GiB}
