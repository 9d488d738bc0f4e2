# The group leaves as one batch, for the only host that holds it all.
#? explain app
settings: {policy: balance, failover: 0}
hosts:
  - {name: old, cpus: 16, memory: 64GiB, state: maintenance}
  - {name: small, cpus: 16, memory: 12GiB}
  - {name: large, cpus: 16, memory: 64GiB}
vms:
  - {name: app, host: old, vcpus: 4, memory: 8GiB}
  - {name: cache, host: old, vcpus: 4, memory: 8GiB}
  - {name: db, host: large, vcpus: 4, memory: 30GiB, movable: never}
rules:
  - {name: stack, type: together, vms: [app, cache]}
