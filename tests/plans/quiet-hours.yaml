# Only the drain and the start go ahead.
#? move a h3
settings: {policy: balance, failover: 0}
quiet: true
hosts:
  - {name: old, cpus: 16, memory: 64GiB, state: maintenance}
  - {name: h2, cpus: 8, memory: 64GiB}
  - {name: h3, cpus: 16, memory: 64GiB}
vms:
  - {name: web, host: old, vcpus: 4, memory: 2GiB}
  - {name: a, host: h2, vcpus: 4, memory: 2GiB, cpu_used: 4}
  - {name: b, host: h2, vcpus: 4, memory: 2GiB, cpu_used: 4}
  - {name: new, vcpus: 4, memory: 2GiB}
