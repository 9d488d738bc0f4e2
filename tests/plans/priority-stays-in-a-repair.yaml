# Without priorities, the smaller db would leave, and cache would join the two webs.
settings: {failover: 0, tolerance: 1}
hosts:
  - {name: h1, cpus: 16, memory: 64GiB}
  - {name: h2, cpus: 16, memory: 64GiB}
vms:
  - {name: db, host: h1, vcpus: 1, memory: 2GiB, priority: 5}
  - {name: replica, host: h1, vcpus: 1, memory: 8GiB}
  - {name: cache, host: h1, vcpus: 1, memory: 1GiB, priority: 5}
  - {name: web1, host: h2, vcpus: 1, memory: 1GiB}
  - {name: web2, host: h2, vcpus: 1, memory: 1GiB}
rules:
  - {name: dbs, type: apart, vms: [db, replica]}
  - {name: app, type: together, vms: [cache, "web*"]}
