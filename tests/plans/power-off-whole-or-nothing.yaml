# One VM has nowhere to go, so the other stays too.
#? explain h1
settings: {policy: balance, failover: 0, power: {enabled: true, min_hosts_on: 1}}
hosts:
  - {name: h1, cpus: 16, memory: 64GiB, can_power: true}
  - {name: h2, cpus: 16, memory: 16GiB}
vms:
  - {name: a, host: h1, vcpus: 4, memory: 6GiB}
  - {name: b, host: h1, vcpus: 4, memory: 6GiB}
  - {name: c, host: h2, vcpus: 4, memory: 6GiB, movable: never}
