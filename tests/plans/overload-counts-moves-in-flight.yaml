# A move under way has already relieved its source and loaded its target.
#? explain c
settings: {policy: balance, failover: 0}
hosts:
  - {name: h1, cpus: 8, memory: 64GiB}
  - {name: h2, cpus: 8, memory: 64GiB}
vms:
  - {name: a, host: h1, vcpus: 4, memory: 2GiB, cpu_used: 3}
  - {name: b, host: h1, vcpus: 4, memory: 2GiB, cpu_used: 2.5}
  - {name: c, host: h1, vcpus: 4, memory: 2GiB, cpu_used: 2, migrating_to: h2}
  - {name: d, host: h2, vcpus: 4, memory: 2GiB, cpu_used: 3.5}
