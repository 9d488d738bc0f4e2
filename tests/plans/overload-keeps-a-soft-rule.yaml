# Of two VMs that would do, the one with no rule moves.
settings: {policy: balance, failover: 0}
hosts:
  - {name: h1, cpus: 8, memory: 64GiB}
  - {name: h2, cpus: 8, memory: 64GiB}
vms:
  - {name: web1, host: h1, vcpus: 4, memory: 2GiB, cpu_used: 3.8}
  - {name: mail, host: h1, vcpus: 4, memory: 2GiB, cpu_used: 3.5}
  - {name: web2, host: h2, vcpus: 4, memory: 2GiB, cpu_used: 1}
rules:
  - {name: web, type: apart, vms: [web1, web2], hard: false}
