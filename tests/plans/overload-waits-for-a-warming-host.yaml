# A host that has just come up will do, so no other is powered on.
settings: {policy: balance, failover: 0, power: {enabled: true, min_hosts_on: 1}}
hosts:
  - {name: h1, cpus: 8, memory: 64GiB}
  - {name: fresh, cpus: 8, memory: 64GiB, warming: true, can_power: true}
  - {name: spare, cpus: 8, memory: 64GiB, state: off, can_power: true}
vms:
  - {name: a, host: h1, vcpus: 4, memory: 2GiB, cpu_used: 3.5}
  - {name: b, host: h1, vcpus: 4, memory: 2GiB, cpu_used: 3.5}
