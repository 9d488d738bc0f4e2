# Wang, Ni and Han's experiment. docs/papers.md says which figures are theirs and which are assumed.
duration: 45m
step: 2s
warm_up: 15m

settings:
  policy: auction
  failover: 0
  window: 10s
  interval: 2s
  cooldown: 30s
  memory_overcommit: 2
  migration: {bandwidth: 10Gbit/s}
  auction: {period: 10s}
  groups:
    - {name: group1, hosts: ["a*"], thresholds: {cpu: {low: 0.4, high: 0.5}, memory: {low: 0.4, high: 0.5}}}
    - {name: group2, hosts: ["b*"], thresholds: {cpu: {low: 0.6, high: 0.7}, memory: {low: 0.6, high: 0.7}}}
    - {name: group3, hosts: ["c*"], thresholds: {cpu: {low: 0.8, high: 0.9}, memory: {low: 0.8, high: 0.9}}}
  templates:
    - {name: 2x2, vcpus: 2, memory: 2GiB}
    - {name: 2x4, vcpus: 2, memory: 4GiB}
    - {name: 2x6, vcpus: 2, memory: 6GiB}
    - {name: 4x2, vcpus: 4, memory: 2GiB}
    - {name: 4x4, vcpus: 4, memory: 4GiB}
    - {name: 4x6, vcpus: 4, memory: 6GiB}
    - {name: 8x2, vcpus: 8, memory: 2GiB}
    - {name: 8x4, vcpus: 8, memory: 4GiB}
    - {name: 8x6, vcpus: 8, memory: 6GiB}

hosts:
  - {name: a, count: 6, cpus: 32, memory: 32GiB}
  - {name: b, count: 6, cpus: 48, memory: 48GiB}
  - {name: c, count: 6, cpus: 64, memory: 64GiB}

vms:
  - name: vm
    templates: [2x2, 2x4, 2x6, 4x2, 4x4, 4x6, 8x2, 8x4, 8x6]
    arrivals: {every: 1s}
    life: {mean: 4m}
    max_wait: 1m
    memory_used: 0.5
    load: {mean: 0.5, noise: 0.25, noise_time: 1m}
