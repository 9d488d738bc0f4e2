# Of a's VMs only web could start elsewhere, so 4 GiB on b is enough, and c may go off. db is down
# once a is lost, so its rule does not keep web out of their rack.
#? power-off c
settings: {policy: none, shared_storage: [/srv], power: {enabled: true, min_hosts_on: 1}}
hosts:
  - {name: a, cpus: 8, memory: 64GiB, labels: {rack: one}, facts: {bridges: [lab], storage: [/srv]}}
  - {name: b, cpus: 8, memory: 4GiB, labels: {rack: one}, facts: {storage: [/srv]}}
  - {name: c, cpus: 8, memory: 4GiB, labels: {rack: one}, can_power: true, facts: {storage: [/srv]}}
vms:
  - {name: db, host: a, vcpus: 1, memory: 16GiB, needs: {disks: [/var/db.img]}}
  - {name: gpu, host: a, vcpus: 1, memory: 16GiB, needs: {blockers: [has a passthrough PCI device]}}
  - {name: probe, host: a, vcpus: 1, memory: 16GiB, needs: {bridges: [lab]}}
  - {name: web, host: a, vcpus: 1, memory: 4GiB, needs: {disks: [/srv/web.img]}}
rules:
  - {name: racks, type: apart, vms: [db, web], across: rack}
