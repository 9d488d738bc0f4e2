# Any move would only overload the other host, and one VM is too busy for any.
settings: {policy: balance, failover: 0}
hosts:
  - {name: h1, cpus: 8, memory: 64GiB}
  - {name: h2, cpus: 8, memory: 64GiB}
  - {name: h3, cpus: 8, memory: 64GiB}
vms:
  - {name: a, host: h1, vcpus: 4, memory: 2GiB, cpu_used: 3.5}
  - {name: b, host: h1, vcpus: 4, memory: 2GiB, cpu_used: 3.5}
  - {name: c, host: h2, vcpus: 8, memory: 2GiB, cpu_used: 5}
  - {name: giant, host: h3, vcpus: 8, memory: 2GiB, cpu_used: 7}
