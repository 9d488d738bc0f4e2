# One VM fits after a move, one on a host that is powered on for it, and one nowhere.
#? place huge
settings: {policy: balance, failover: 0, power: {enabled: true, min_hosts_on: 1}}
hosts:
  - {name: h1, cpus: 16, memory: 16GiB}
  - {name: h2, cpus: 16, memory: 16GiB}
  - {name: spare, cpus: 16, memory: 16GiB, state: off, can_power: true}
vms:
  - {name: a, host: h1, vcpus: 4, memory: 5GiB}
  - {name: b, host: h2, vcpus: 4, memory: 5GiB}
  - {name: new1, vcpus: 4, memory: 12GiB}
  - {name: new2, vcpus: 4, memory: 12GiB}
  - {name: huge, vcpus: 4, memory: 40GiB}
