# Two losses take two more hosts, and the one too small to help stays off.
settings: {policy: balance, failover: 2, power: {enabled: true, min_hosts_on: 1}}
hosts:
  - {name: h1, cpus: 16, memory: 16GiB}
  - {name: tiny, cpus: 16, memory: 4GiB, state: off, can_power: true}
  - {name: s1, cpus: 16, memory: 16GiB, state: off, can_power: true}
  - {name: s2, cpus: 16, memory: 16GiB, state: off, can_power: true}
vms:
  - {name: a, host: h1, vcpus: 4, memory: 10GiB}
