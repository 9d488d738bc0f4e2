# VMs that start together cannot slip past a rule, and a group starts on one host.
#? place db3
settings: {policy: balance, failover: 0}
hosts:
  - {name: h1, cpus: 16, memory: 64GiB}
  - {name: h2, cpus: 16, memory: 64GiB}
vms:
  - {name: db1, vcpus: 4, memory: 2GiB}
  - {name: db2, vcpus: 4, memory: 2GiB}
  - {name: db3, vcpus: 4, memory: 2GiB}
  - {name: app, vcpus: 4, memory: 2GiB}
  - {name: cache, vcpus: 4, memory: 2GiB}
rules:
  - {name: db, type: apart, vms: ["db*"]}
  - {name: stack, type: together, vms: [app, cache]}
