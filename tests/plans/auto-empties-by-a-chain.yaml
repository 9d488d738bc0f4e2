# The VM on h3 fits on neither other host until a small one has made way.
settings: {failover: 0, thresholds: {memory: {high: 100%}}, power: {enabled: true, min_hosts_on: 1}}
hosts:
  - {name: h1, cpus: 8, memory: 32GiB}
  - {name: h2, cpus: 8, memory: 32GiB}
  - {name: h3, cpus: 8, memory: 32GiB, can_power: true}
vms:
  - {name: a, host: h1, vcpus: 2, memory: 16GiB, cpu_used: 1}
  - {name: small, host: h1, vcpus: 2, memory: 6GiB, cpu_used: 1}
  - {name: b, host: h2, vcpus: 2, memory: 22GiB, cpu_used: 1}
  - {name: big, host: h3, vcpus: 2, memory: 14GiB, cpu_used: 1}
