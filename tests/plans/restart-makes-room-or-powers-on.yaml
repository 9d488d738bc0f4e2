# One VM fits after a move, and one on a host that is powered on. The fenced host stays off.
settings: {policy: balance, failover: 0, power: {enabled: true, min_hosts_on: 1}}
hosts:
  - {name: fenced, cpus: 16, memory: 64GiB, state: off, can_power: true, stay_off: it was fenced}
  - {name: h1, cpus: 16, memory: 16GiB}
  - {name: h2, cpus: 16, memory: 16GiB}
  - {name: spare, cpus: 16, memory: 16GiB, state: off, can_power: true}
vms:
  - {name: a, host: h1, vcpus: 4, memory: 5GiB}
  - {name: b, host: h2, vcpus: 4, memory: 5GiB}
  - {name: lost1, lost: true, vcpus: 4, memory: 12GiB}
  - {name: lost2, lost: true, vcpus: 4, memory: 12GiB}
  - {name: lost3, lost: true, vcpus: 4, memory: 12GiB}
