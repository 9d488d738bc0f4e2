# Each cause is given once, with its hosts, the closest first.
settings: {failover: 0}
hosts:
  - {name: old, cpus: 16, memory: 64GiB, state: maintenance}
  - {name: h1, cpus: 16, memory: 9GiB}
  - {name: h2, cpus: 16, memory: 10GiB}
  - {name: h3, cpus: 16, memory: 11GiB}
  - {name: h4, cpus: 16, memory: 12GiB}
  - {name: h5, cpus: 16, memory: 13GiB}
  - {name: h6, cpus: 16, memory: 14GiB}
  - {name: narrow1, cpus: 2, memory: 64GiB}
  - {name: narrow2, cpus: 2, memory: 64GiB}
  - {name: kept1, cpus: 16, memory: 64GiB}
  - {name: kept2, cpus: 16, memory: 64GiB}
vms:
  - {name: db, host: old, vcpus: 4, memory: 20GiB}
rules:
  - {name: tenant, type: never-on, vms: [db], hosts: ["kept*"]}
