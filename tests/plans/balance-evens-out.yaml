# The largest VM goes to the least loaded host, while that lowers the balance factor.
#? explain c
#? explain h1
settings: {policy: balance, failover: 0}
hosts:
  - {name: h1, cpus: 16, memory: 64GiB}
  - {name: h2, cpus: 16, memory: 64GiB}
  - {name: h3, cpus: 16, memory: 64GiB}
vms:
  - {name: a, host: h1, vcpus: 4, memory: 16GiB, cpu_used: 4}
  - {name: b, host: h1, vcpus: 4, memory: 12GiB, cpu_used: 3}
  - {name: c, host: h1, vcpus: 4, memory: 8GiB, cpu_used: 2}
  - {name: d, host: h1, vcpus: 4, memory: 4GiB, cpu_used: 1}
  - {name: e, host: h1, vcpus: 4, memory: 4GiB, cpu_used: 1}
  - {name: f, host: h2, vcpus: 4, memory: 4GiB, cpu_used: 1}
