# Only b could restart the gateway, so b stays on. No second host has the lab's bridge: that is a
# warning, and costs the other VMs nothing.
#? power-off b
#? power-off c
settings: {policy: none, power: {enabled: true, min_hosts_on: 1}}
hosts:
  - {name: a, cpus: 8, memory: 32GiB, facts: {bridges: [dmz, lab, lan]}}
  - {name: b, cpus: 8, memory: 32GiB, can_power: true, facts: {bridges: [dmz, lan]}}
  - {name: c, cpus: 8, memory: 32GiB, can_power: true, facts: {bridges: [lan]}}
vms:
  - {name: gateway, host: a, vcpus: 1, memory: 2GiB, needs: {bridges: [dmz]}}
  - {name: probe1, host: a, vcpus: 1, memory: 2GiB, needs: {bridges: [lab]}}
  - {name: probe2, host: a, vcpus: 1, memory: 2GiB, needs: {bridges: [lab]}}
