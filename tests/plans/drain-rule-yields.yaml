# One rule yields to the drain and the other does not.
settings: {policy: balance, failover: 0}
hosts:
  - {name: old, cpus: 16, memory: 64GiB, state: maintenance}
  - {name: h2, cpus: 16, memory: 64GiB}
vms:
  - {name: dns1, host: old, vcpus: 4, memory: 2GiB}
  - {name: dns2, host: h2, vcpus: 4, memory: 2GiB}
  - {name: db1, host: old, vcpus: 4, memory: 2GiB}
  - {name: db2, host: h2, vcpus: 4, memory: 2GiB}
rules:
  - {name: dns, type: apart, vms: ["dns*"], yield_on_drain: true}
  - {name: db, type: apart, vms: ["db*"]}
