# Rules that cannot be kept are reported and move nothing; those that match nothing are warned of.
settings: {policy: balance, failover: 0}
hosts:
  - {name: h1, cpus: 16, memory: 64GiB}
  - {name: h2, cpus: 16, memory: 64GiB}
vms:
  - {name: db1, host: h1, vcpus: 4, memory: 2GiB}
  - {name: db2, host: h1, vcpus: 4, memory: 2GiB}
  - {name: db3, host: h2, vcpus: 4, memory: 2GiB}
  - {name: x, host: h1, vcpus: 4, memory: 2GiB}
  - {name: y, host: h2, vcpus: 4, memory: 2GiB}
rules:
  - {name: db, type: apart, vms: ["db*"]}
  - {name: near, type: together, vms: [x, y]}
  - {name: far, type: apart, vms: [x, y, z]}
  - {name: ghost, type: never-on, vms: [nobody], hosts: [nowhere]}
