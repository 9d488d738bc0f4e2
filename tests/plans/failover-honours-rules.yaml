# There is memory enough, but the rule leaves nowhere to restart.
settings: {policy: balance, failover: 1}
hosts:
  - {name: h1, cpus: 16, memory: 64GiB}
  - {name: h2, cpus: 16, memory: 64GiB}
vms:
  - {name: db1, host: h1, vcpus: 4, memory: 2GiB}
  - {name: db2, host: h2, vcpus: 4, memory: 2GiB}
rules:
  - {name: db, type: apart, vms: [db1, db2]}
