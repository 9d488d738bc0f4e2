# Moving web keeps two soft rules at the cost of one. Moving cache would only trade one for another.
settings: {policy: none, failover: 0}
hosts:
  - {name: a, cpus: 8, memory: 32GiB}
  - {name: b, cpus: 8, memory: 32GiB}
vms:
  - {name: web, host: a, vcpus: 1, memory: 1GiB}
  - {name: cache, host: a, vcpus: 1, memory: 1GiB}
  - {name: db, host: a, vcpus: 1, memory: 1GiB, movable: never}
  - {name: mail, host: b, vcpus: 1, memory: 1GiB, movable: never}
rules:
  - {name: web-db, type: apart, vms: [web, db], hard: false}
  - {name: web-on-b, type: only-on, vms: [web], hosts: [b], hard: false}
  - {name: web-mail, type: apart, vms: [web, mail], hard: false}
  - {name: cache-db, type: apart, vms: [cache, db], hard: false}
  - {name: cache-mail, type: apart, vms: [cache, mail], hard: false}
