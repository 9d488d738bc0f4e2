# As auto-powers-on-for-the-morning, but here it is 07:50 on Saturday, and the last one was quiet.
time: 2024-01-12T22:50:00Z
utc_offset_s: 32400
settings: {failover: 0, power: {enabled: true, min_hosts_on: 1}}
hosts:
  - {name: h1, cpus: 8, memory: 64GiB, can_power: true, boot_time: 5m}
  - {name: h2, cpus: 8, memory: 64GiB, can_power: true, boot_time: 5m, state: off}
vms:
  - name: a
    host: h1
    vcpus: 8
    memory: 4GiB
    cpu_used: 0.5
    forecast: &office
      observed: 7d
      fast: {mean: 0.5, error: 0.01}
      medium: {mean: 0.5, error: 0.1}
      slow: {mean: 0.8, error: 2}
      variance: 0.01
      history: X19fX19fX19fX19fX19fX4+Pj4+Pj4+Pj4+Pj4+Pj4+Pj4+PX19fX19fX19fX19fX19fX19fX19fX19fX19fX4+Pj4+Pj4+Pj4+Pj4+Pj4+Pj4+PX19fX19fX19fX19fX19fX19fX19fX19fX19fX19fX19fX19fX19fX19fX19fX19fX19fX19fX19fX19fX19fX19fX19fX19fX19fX19fX19fX19fX19fX19fX19fX19fX19fX19fX19fX19fX19fX19fX19fX19fX19fX4+Pj4+Pj4+Pj4+Pj4+Pj4+Pj4+PX19fX19fX19fX19fX19fX19fX19fX19fX19fX4+Pj4+Pj4+Pj4+Pj4+Pj4+Pj4+PX19fX19fX19fX19fX19fX19fX19fX19fX19fX4+Pj4+Pj4+Pj4+Pj4+Pj4+Pj4+PX19fX19fX19fX19fYGBgYGBgYGBgYGBgYGBgYGBgYGBgYGBgYGBgYGBgYGBgYGBgYGBgYGBgYGBgYGBgYGBgYGBgYGA=
      swing_seen: 1
      swing_foretold: 1
      cycle: [0.5, 0.5, 0.5, 0.5, 0.5, 0.5, 0.5, 0.5, 0.5, 0.5, 0.5, 0.5, 0.5, 0.5, 0.5, 0.5, 4, 4, 4, 4, 4, 4, 4, 4, 4, 4, 4, 4, 4, 4, 4, 4, 4, 4, 4, 4, 0.5, 0.5, 0.5, 0.5, 0.5, 0.5, 0.5, 0.5, 0.5, 0.5, 0.5, 0.5]
  - {name: b, host: h1, vcpus: 8, memory: 4GiB, cpu_used: 0.5, forecast: *office}
