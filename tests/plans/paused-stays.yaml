# Paused VMs leave a host that is being drained, or on the operator's request, and for nothing else:
# not for an overload (big), a rule (one, two) or to make room for a drain (small).
#? move big d
#? explain big
settings: {policy: balance, failover: 0}
hosts:
  - {name: a, cpus: 8, memory: 16GiB, state: maintenance}
  - {name: b, cpus: 8, memory: 16GiB}
  - {name: c, cpus: 8, memory: 32GiB}
  - {name: d, cpus: 8, memory: 16GiB}
vms:
  - {name: leaver, host: a, vcpus: 1, memory: 1GiB, state: paused}
  - {name: wide, host: a, vcpus: 1, memory: 15GiB, memory_used: 2GiB}
  - {name: one, host: b, vcpus: 1, memory: 1GiB, state: paused}
  - {name: two, host: b, vcpus: 1, memory: 1GiB, state: paused}
  - {name: big, host: c, vcpus: 1, memory: 8GiB, state: paused}
  - {name: fixed, host: c, vcpus: 1, memory: 23GiB, movable: never}
  - {name: small, host: d, vcpus: 1, memory: 4GiB, state: paused}
rules:
  - {name: pair, type: apart, vms: [one, two]}
