# Room for the VM takes two moves, the first making room for the second.
settings: {policy: balance, failover: 0, thresholds: {memory: {high: 100%}}}
hosts:
  - {name: old, cpus: 16, memory: 14GiB, state: maintenance}
  - {name: h2, cpus: 16, memory: 12GiB}
  - {name: h3, cpus: 16, memory: 8GiB}
  - {name: h4, cpus: 16, memory: 8GiB}
vms:
  - {name: big, host: old, vcpus: 4, memory: 6GiB}
  - {name: a, host: h2, vcpus: 4, memory: 5GiB}
  - {name: b, host: h2, vcpus: 4, memory: 4GiB}
  - {name: c, host: h3, vcpus: 4, memory: 4GiB}
  - {name: d, host: h3, vcpus: 4, memory: 3GiB}
  - {name: e, host: h4, vcpus: 4, memory: 5GiB}
