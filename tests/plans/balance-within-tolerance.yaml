# A small difference is left alone, and stopped VMs are no load.
#? explain b
#? explain archive
settings: {policy: balance, failover: 0}
hosts:
  - {name: h1, cpus: 16, memory: 64GiB}
  - {name: h2, cpus: 16, memory: 64GiB}
vms:
  - {name: a, host: h1, vcpus: 4, memory: 8GiB, cpu_used: 3}
  - {name: b, host: h1, vcpus: 4, memory: 2GiB, cpu_used: 1}
  - {name: c, host: h2, vcpus: 4, memory: 8GiB, cpu_used: 3}
  - {name: archive, host: h1, vcpus: 4, memory: 60GiB, state: stopped}
