# VMs here last half a minute, so room will come sooner than h2 could boot.
settings: {failover: 0, power: {enabled: true, min_hosts_on: 1}}
traffic: [{arrivals_per_s: 0.06, services_per_s: 0.03}]
hosts:
  - {name: h1, cpus: 8, memory: 20GiB}
  - {name: h2, cpus: 8, memory: 20GiB, can_power: true, boot_time: 5m, state: off}
vms:
  - {name: a, host: h1, vcpus: 1, memory: 8GiB}
  - {name: b, host: h1, vcpus: 1, memory: 8GiB}
  - {name: new, vcpus: 1, memory: 8GiB}
