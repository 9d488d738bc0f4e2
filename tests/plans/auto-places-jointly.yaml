# Largest first alone would give 28 and 20 GiB. Placed jointly, they come to 24 each.
settings: {failover: 0, max_moves: 0}
hosts:
  - {name: h1, cpus: 8, memory: 64GiB}
  - {name: h2, cpus: 8, memory: 64GiB}
vms:
  - {name: a, vcpus: 1, memory: 8GiB}
  - {name: b, vcpus: 1, memory: 8GiB}
  - {name: c, vcpus: 1, memory: 8GiB}
  - {name: d, vcpus: 1, memory: 12GiB}
  - {name: e, vcpus: 1, memory: 12GiB}
