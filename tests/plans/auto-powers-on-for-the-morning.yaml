# It is 07:50 and all is quiet, but these VMs have been busy from 08:00 on earlier days.
#? explain a
time: 2024-01-08T07:50:00Z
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
      swing_seen: 1
      swing_foretold: 1
      cycle: [0.5, 0.5, 0.5, 0.5, 0.5, 0.5, 0.5, 0.5, 0.5, 0.5, 0.5, 0.5, 0.5, 0.5, 0.5, 0.5, 4, 4, 4, 4, 4, 4, 4, 4, 4, 4, 4, 4, 4, 4, 4, 4, 4, 4, 4, 4, 0.5, 0.5, 0.5, 0.5, 0.5, 0.5, 0.5, 0.5, 0.5, 0.5, 0.5, 0.5]
  - {name: b, host: h1, vcpus: 8, memory: 4GiB, cpu_used: 0.5, forecast: *office}
