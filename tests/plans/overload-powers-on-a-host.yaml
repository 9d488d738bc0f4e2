# The efficient host is powered on; the one that must stay off is not.
#? explain resting
#? explain hungry
settings: {policy: balance, failover: 0, power: {enabled: true, min_hosts_on: 1}}
hosts:
  - {name: h1, cpus: 8, memory: 64GiB, can_power: true}
  - {name: hungry, cpus: 8, memory: 64GiB, state: off, can_power: true, watts: [300, 500]}
  - {name: resting, cpus: 8, memory: 64GiB, state: off, can_power: true, watts: [20, 50], stay_off: it went off a minute ago}
  - {name: frugal, cpus: 8, memory: 64GiB, state: off, can_power: true, watts: [50, 100]}
vms:
  - {name: a, host: h1, vcpus: 4, memory: 2GiB, cpu_used: 3.5}
  - {name: b, host: h1, vcpus: 4, memory: 2GiB, cpu_used: 3.5}
