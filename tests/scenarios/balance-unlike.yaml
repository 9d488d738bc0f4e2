# Chen, Gan and Li's experiment on unlike servers. A round is a minute, and a unit of their one
# resource is a thread with a GiB. docs/papers.md says which figures are theirs and which are assumed.
duration: 100m
step: 1m

settings:
  policy: balance
  failover: 0
  window: 1m
  max_moves: 0
  thresholds: {cpu: {high: 1}, memory: {high: 1}}
  templates:
    - {name: request, vcpus: 50, memory: 50GiB, cpu_used: 50}

hosts:
  - {name: small, count: 2, cpus: 200, memory: 200GiB}
  - {name: medium, count: 2, cpus: 300, memory: 300GiB}
  - {name: large, count: 2, cpus: 400, memory: 400GiB}

vms:
  - name: request
    templates: request
    least_scale: 0
    arrivals: {every: 1m, users: 20, chance: 0.5}
    life: {from: 0s, to: 10m}
    max_wait: 0s
