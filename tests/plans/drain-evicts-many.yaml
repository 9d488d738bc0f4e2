# Five small VMs must go before the large one fits.
settings: {policy: balance, failover: 0, thresholds: {memory: {high: 100%}}}
hosts:
  - {name: old, cpus: 16, memory: 64GiB, state: maintenance}
  - {name: h2, cpus: 16, memory: 16GiB}
  - {name: h3, cpus: 16, memory: 16GiB}
vms:
  - {name: big, host: old, vcpus: 4, memory: 14GiB}
  - {name: s0, host: h2, vcpus: 4, memory: 1GiB}
  - {name: s1, host: h2, vcpus: 4, memory: 1GiB}
  - {name: s2, host: h2, vcpus: 4, memory: 1GiB}
  - {name: s3, host: h2, vcpus: 4, memory: 1GiB}
  - {name: s4, host: h2, vcpus: 4, memory: 1GiB}
  - {name: s5, host: h2, vcpus: 4, memory: 1GiB}
  - {name: s6, host: h2, vcpus: 4, memory: 1GiB}
  - {name: fixed, host: h3, vcpus: 4, memory: 9GiB, movable: never}
