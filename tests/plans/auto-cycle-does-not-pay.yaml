# h2 idles on so little, and the link is so slow, that a day off would not repay the move.
settings: {failover: 0, tolerance: 100%, migration: {bandwidth: 2MiB/s}, power: {enabled: true, min_hosts_on: 1}}
hosts:
  - {name: h1, cpus: 8, memory: 64GiB, watts: [10, 200]}
  - {name: h2, cpus: 8, memory: 64GiB, watts: [10, 200], can_power: true}
vms:
  - {name: a, host: h1, vcpus: 4, memory: 16GiB, cpu_used: 2}
  - {name: b, host: h2, vcpus: 4, memory: 16GiB, cpu_used: 2}
