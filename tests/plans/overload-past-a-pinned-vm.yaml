# The busiest VM is pinned and another is cooling down; the third moves.
#? explain recent
settings: {policy: balance, failover: 0}
hosts:
  - {name: h1, cpus: 8, memory: 64GiB}
  - {name: h2, cpus: 8, memory: 64GiB}
vms:
  - {name: gpu, host: h1, vcpus: 4, memory: 2GiB, cpu_used: 4, movable: never}
  - {name: recent, host: h1, vcpus: 4, memory: 2GiB, cpu_used: 2, cooldown: 5m}
  - {name: web, host: h1, vcpus: 4, memory: 2GiB, cpu_used: 1.5}
