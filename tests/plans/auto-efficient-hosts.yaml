# Both draw the same at full load. Memory binds, so what counts is the draw near idle.
settings: {failover: 0, power: {enabled: true, min_hosts_on: 1}}
hosts:
  - {name: flat, cpus: 8, memory: 64GiB, can_power: true, watts: [180, 200]}
  - {name: steep, cpus: 8, memory: 64GiB, can_power: true, watts: [60, 200], state: off}
vms:
  - {name: a, host: flat, vcpus: 2, memory: 24GiB, cpu_used: 0.5}
  - {name: b, host: flat, vcpus: 2, memory: 24GiB, cpu_used: 0.5}
