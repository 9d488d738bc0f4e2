# Neither host holds both VMs, and the only other host is allowed to neither.
settings: {policy: none, failover: 0}
hosts:
  - {name: east, cpus: 8, memory: 32GiB}
  - {name: west, cpus: 8, memory: 32GiB}
  - {name: spare, cpus: 8, memory: 32GiB}
vms:
  - {name: db, host: east, vcpus: 1, memory: 20GiB}
  - {name: erp, host: west, vcpus: 1, memory: 20GiB}
rules:
  - {name: db-licence, type: only-on, vms: [db], hosts: [west]}
  - {name: erp-licence, type: never-on, vms: [erp], hosts: [west, spare]}
