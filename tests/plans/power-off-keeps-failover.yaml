# Quiet hosts are emptied and powered off until only N+1 capacity is left.
#? power-off h4
settings: {policy: balance, failover: 1, power: {enabled: true, min_hosts_on: 1}}
hosts:
  - {name: h1, cpus: 16, memory: 64GiB, can_power: true}
  - {name: h2, cpus: 16, memory: 64GiB, can_power: true}
  - {name: h3, cpus: 16, memory: 64GiB, can_power: true}
  - {name: h4, cpus: 16, memory: 64GiB, can_power: true}
vms:
  - {name: web1, host: h1, vcpus: 4, memory: 6GiB, cpu_used: 0.5}
  - {name: web2, host: h2, vcpus: 4, memory: 6GiB, cpu_used: 0.5}
  - {name: web3, host: h3, vcpus: 4, memory: 6GiB, cpu_used: 0.5}
  - {name: web4, host: h4, vcpus: 4, memory: 6GiB, cpu_used: 0.5}
