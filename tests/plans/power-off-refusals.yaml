# Each of these hosts is idle and stays on for its own reason.
#? power-off manual
#? power-off pinned
#? power-off ceph
#? power-off booting
#? explain archive
#? explain fresh
#? move old manual
settings: {policy: balance, failover: 0, power: {enabled: true, min_hosts_on: 1},
           groups: [{name: storage, hosts: ["ceph"], min_hosts_on: 1}]}
hosts:
  - {name: manual, cpus: 16, memory: 64GiB}
  - {name: pinned, cpus: 16, memory: 64GiB, can_power: true}
  - {name: archive, cpus: 16, memory: 64GiB, can_power: true}
  - {name: fresh, cpus: 16, memory: 64GiB, can_power: true, stay_on: it came on 3m ago}
  - {name: ceph, cpus: 16, memory: 64GiB, can_power: true, labels: {role: ceph}}
  - {name: booting, cpus: 16, memory: 64GiB, can_power: true, booting: true}
vms:
  - {name: gpu, host: pinned, vcpus: 4, memory: 2GiB, movable: never}
  - {name: web, host: pinned, vcpus: 4, memory: 2GiB}
  - {name: old, host: archive, vcpus: 4, memory: 2GiB, state: stopped}
