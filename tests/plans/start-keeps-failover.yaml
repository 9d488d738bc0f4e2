# A start may not give up N+1 capacity.
#? place new
settings: {policy: balance, failover: 1}
hosts:
  - {name: h1, cpus: 16, memory: 16GiB}
  - {name: h2, cpus: 16, memory: 16GiB}
vms:
  - {name: a, host: h1, vcpus: 4, memory: 10GiB}
  - {name: new, vcpus: 4, memory: 10GiB}
