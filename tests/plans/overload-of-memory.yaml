# Memory in use overloads a host whose allocation is within the limit.
settings: {policy: balance, failover: 0, memory_overcommit: 1.5}
hosts:
  - {name: h1, cpus: 16, memory: 32GiB}
  - {name: h2, cpus: 16, memory: 32GiB}
vms:
  - {name: cache0, host: h1, vcpus: 4, memory: 10GiB}
  - {name: cache1, host: h1, vcpus: 4, memory: 10GiB}
  - {name: cache2, host: h1, vcpus: 4, memory: 10GiB}
  - {name: idle0, host: h2, vcpus: 4, memory: 10GiB, memory_used: 1GiB}
  - {name: idle1, host: h2, vcpus: 4, memory: 10GiB, memory_used: 1GiB}
  - {name: idle2, host: h2, vcpus: 4, memory: 10GiB, memory_used: 1GiB}
