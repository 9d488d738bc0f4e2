# Only the overload is urgent. h2 and h3 stay uneven.
settings: {failover: 0, auto: {aggressiveness: 1}}
hosts:
  - {name: h1, cpus: 8, memory: 64GiB}
  - {name: h2, cpus: 8, memory: 64GiB}
  - {name: h3, cpus: 8, memory: 64GiB}
  - {name: h4, cpus: 8, memory: 64GiB}
vms:
  - {name: a, host: h1, vcpus: 8, memory: 4GiB, cpu_used: 3.5}
  - {name: b, host: h1, vcpus: 8, memory: 4GiB, cpu_used: 3.5}
  - {name: c, host: h2, vcpus: 8, memory: 4GiB, cpu_used: 2}
  - {name: d, host: h2, vcpus: 8, memory: 4GiB, cpu_used: 2}
