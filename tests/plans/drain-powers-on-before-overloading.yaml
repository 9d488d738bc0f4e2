# A host is powered on before any target is taken past its threshold.
settings: {policy: balance, failover: 0, power: {enabled: true, min_hosts_on: 1}}
hosts:
  - {name: old, cpus: 16, memory: 64GiB, state: maintenance}
  - {name: h2, cpus: 8, memory: 64GiB}
  - {name: spare, cpus: 16, memory: 64GiB, state: off, can_power: true}
vms:
  - {name: web, host: old, vcpus: 4, memory: 2GiB, cpu_used: 3}
  - {name: db, host: h2, vcpus: 4, memory: 2GiB, cpu_used: 4, movable: never}
