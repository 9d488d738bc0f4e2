# The one VM that is elsewhere joins the rest of its affinity group.
#? move cache h1
settings: {policy: balance, failover: 0}
hosts:
  - {name: h1, cpus: 16, memory: 64GiB}
  - {name: h2, cpus: 16, memory: 64GiB}
vms:
  - {name: app, host: h1, vcpus: 4, memory: 2GiB}
  - {name: cache, host: h2, vcpus: 4, memory: 2GiB}
  - {name: queue, host: h2, vcpus: 4, memory: 2GiB}
rules:
  - {name: stack, type: together, vms: [app, cache, queue]}
