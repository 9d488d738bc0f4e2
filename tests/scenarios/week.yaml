# A week of office-hours load on hosts that take five minutes to boot. The first two days are left
# unscored, so that a policy that learns the daily cycle has seen it.
duration: 7d
step: 5m
warm_up: 2d

settings:
  failover: 0
  thresholds: {cpu: {low: 0.3, high: 0.9}}
  migration: {per_cluster: 16, bandwidth: 500MiB/s}
  power: {enabled: true}
  templates:
    - {name: small, vcpus: 2, memory: 2GiB}
    - {name: medium, vcpus: 4, memory: 4GiB}
    - {name: large, vcpus: 8, memory: 8GiB}

hosts:
  - {name: h, count: 60, cpus: 16, memory: 256GiB, watts: IbmX3550XeonX5675, can_power: true, boot_time: 5m}

vms:
  - name: office
    count: 200
    templates: [small, medium, large]
    load: {mean: 0.3, spread: 0.5, noise: 0.2, daily: 0.9, peak: 13h, peak_spread: 1h}
  - name: batch
    count: 40
    templates: [medium, large]
    load: {mean: 0.2, spread: 0.5, noise: 0.2, daily: 0.9, peak: 2h, peak_spread: 1h}
  - name: steady
    count: 60
    templates: [small, medium]
    load: {mean: 0.2, spread: 0.5, noise: 0.3}
