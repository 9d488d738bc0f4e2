# One host is enough. The emptier one stays on, because of its VM's priority.
settings: {failover: 0, power: {enabled: true, min_hosts_on: 1}}
hosts:
  - {name: h1, cpus: 16, memory: 64GiB, can_power: true}
  - {name: h2, cpus: 16, memory: 64GiB, can_power: true}
vms:
  - {name: db, host: h1, vcpus: 2, memory: 1GiB, cpu_used: 0.5, priority: 1}
  - {name: web, host: h2, vcpus: 2, memory: 2GiB, cpu_used: 1.5}
