# A local disk is on one host only, so the VM starts only where a rule says that it is.
#? place untold
settings: {policy: balance, failover: 0}
hosts:
  - {name: h1, cpus: 16, memory: 64GiB}
  - {name: h2, cpus: 16, memory: 64GiB}
vms:
  - {name: told, vcpus: 4, memory: 2GiB, needs: {disks: [/data/a.img]}}
  - {name: untold, vcpus: 4, memory: 2GiB, needs: {disks: [/data/b.img]}}
rules:
  - {name: disk, type: only-on, vms: [told], hosts: [h2]}
