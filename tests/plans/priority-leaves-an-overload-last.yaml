# Each smaller VM would be the cheapest to move. On h1 the other one moves instead. On h2 that would
# not end the overload, so only the VM of high priority moves.
settings: {failover: 0, tolerance: 1}
hosts:
  - {name: h1, cpus: 16, memory: 64GiB}
  - {name: h2, cpus: 16, memory: 64GiB}
  - {name: h3, cpus: 64, memory: 64GiB}
vms:
  - {name: db1, host: h1, vcpus: 8, memory: 2GiB, cpu_used: 7, priority: 10}
  - {name: batch1, host: h1, vcpus: 8, memory: 16GiB, cpu_used: 7}
  - {name: db2, host: h2, vcpus: 8, memory: 2GiB, cpu_used: 7, priority: 10}
  - {name: db3, host: h2, vcpus: 8, memory: 4GiB, cpu_used: 7, priority: 10}
  - {name: batch2, host: h2, vcpus: 1, memory: 1GiB, cpu_used: 0.5}
#? explain db1
