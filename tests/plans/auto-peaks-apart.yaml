# At dawn both targets are as idle. The office VM joins the one whose load comes by night.
time: 2024-01-08T05:30:00Z
settings: {failover: 0}
hosts:
  - {name: h1, cpus: 8, memory: 64GiB}
  - {name: h2, cpus: 8, memory: 64GiB}
  - {name: h3, cpus: 8, memory: 64GiB, state: maintenance}
vms:
  - name: office1
    host: h1
    vcpus: 4
    memory: 4GiB
    cpu_used: 0.5
    forecast: &office
      observed: 7d
      fast: {mean: 0.5, error: 0.01}
      medium: {mean: 0.5, error: 1}
      slow: {mean: 0.5, error: 2}
      swing_seen: 1
      swing_foretold: 1
      cycle: [0.5, 0.5, 0.5, 0.5, 0.5, 0.5, 0.5, 0.5, 0.5, 0.5, 0.5, 0.5, 0.5, 0.5, 0.5, 0.5, 3, 3, 3, 3, 3, 3, 3, 3, 3, 3, 3, 3, 3, 3, 3, 3, 3, 3, 3, 3, 0.5, 0.5, 0.5, 0.5, 0.5, 0.5, 0.5, 0.5, 0.5, 0.5, 0.5, 0.5]
  - name: backup
    host: h2
    vcpus: 4
    memory: 4GiB
    cpu_used: 0.5
    forecast:
      <<: *office
      cycle: [3, 3, 3, 3, 3, 3, 0.5, 0.5, 0.5, 0.5, 0.5, 0.5, 0.5, 0.5, 0.5, 0.5, 0.5, 0.5, 0.5, 0.5, 0.5, 0.5, 0.5, 0.5, 0.5, 0.5, 0.5, 0.5, 0.5, 0.5, 0.5, 0.5, 0.5, 0.5, 0.5, 0.5, 0.5, 0.5, 0.5, 0.5, 0.5, 0.5, 0.5, 0.5, 0.5, 0.5, 0.5, 0.5]
  - {name: office2, host: h3, vcpus: 4, memory: 4GiB, cpu_used: 0.5, forecast: *office}
