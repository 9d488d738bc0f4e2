# Quiet hours, thresholds and the failover reserve give way to a restart. Real memory does not.
quiet: true
settings: {policy: balance, failover: 1, memory_overcommit: 3}
hosts:
  - {name: h1, cpus: 4, memory: 32GiB, memory_other: 14GiB}
  - {name: h2, cpus: 4, memory: 32GiB}
vms:
  - {name: a, host: h2, vcpus: 4, memory: 24GiB, cpu_used: 3}
  - {name: too-large, lost: true, vcpus: 1, memory: 20GiB, priority: 1}
  - {name: just-fits, lost: true, vcpus: 4, memory: 18GiB, cpu_used: 3.9}
