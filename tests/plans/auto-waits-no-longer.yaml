# As auto-waits-for-a-departure, but it has now waited for as long as a boot takes.
settings: {failover: 0, power: {enabled: true, min_hosts_on: 1}}
traffic: [{arrivals_per_s: 0.06, services_per_s: 0.03}]
hosts:
  - {name: h1, cpus: 8, memory: 20GiB}
  - {name: h2, cpus: 8, memory: 20GiB, can_power: true, boot_time: 5m, state: off}
vms:
  - {name: a, host: h1, vcpus: 1, memory: 8GiB}
  - {name: b, host: h1, vcpus: 1, memory: 8GiB}
  - {name: new, waited: 5m, vcpus: 1, memory: 8GiB}
