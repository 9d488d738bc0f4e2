# There is nowhere to go.
settings: {policy: balance, failover: 0}
hosts:
  - {name: h1, cpus: 4, memory: 64GiB}
vms:
  - {name: a, host: h1, vcpus: 4, memory: 2GiB, cpu_used: 3.8}
