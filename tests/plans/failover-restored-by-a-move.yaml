# Free memory is gathered on one host.
settings: {policy: balance, failover: 1}
hosts:
  - {name: h1, cpus: 16, memory: 16GiB}
  - {name: h2, cpus: 16, memory: 16GiB}
  - {name: h3, cpus: 16, memory: 16GiB}
vms:
  - {name: large, host: h1, vcpus: 4, memory: 12GiB}
  - {name: a, host: h2, vcpus: 4, memory: 6GiB}
  - {name: b, host: h3, vcpus: 4, memory: 6GiB}
