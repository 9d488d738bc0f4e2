# Shen, Guo and Zhang's experiment, slowed a thousandfold so that hosts have time to boot.
# docs/papers.md says which figures are theirs and which are assumed.
step: 10s

settings:
  policy: queueing
  failover: 0
  window: 1m
  interval: 10s
  migration: {bandwidth: 10Gbit/s}
  power: {enabled: true, hold: 1m, min_on_time: 2m, min_off_time: 0s, max_cycles_per_day: 1000}

hosts:
  - {name: h, count: 400, up: 20, cpus: 10, memory: 64GiB, network: 10Gbit/s, can_power: true}

vms:
  - name: task
    count: 1000
    templates: [compute-small, compute-medium, compute-large, storage-small, storage-medium, storage-large,
                transfer-small, transfer-medium, transfer-large, mixed-small, mixed-medium, mixed-large]
    arrivals: {every: 4s}
    life: {mean: 605s}  # rho = 0.85 with n = 178
    max_wait: 5m
