# A passed-through CPU must be matched exactly.
#? explain hpc
settings: {policy: balance, failover: 0}
hosts:
  - {name: old, cpus: 16, memory: 64GiB, state: maintenance, facts: {cpu: {model: Rome, microcode: "0x10"}}}
  - {name: newer, cpus: 16, memory: 64GiB, facts: {cpu: {model: Milan, microcode: "0x10"}}}
  - {name: patched, cpus: 16, memory: 64GiB, facts: {cpu: {model: Rome, microcode: "0x11"}}}
  - {name: same, cpus: 16, memory: 64GiB, facts: {cpu: {model: Rome, microcode: "0x10"}}}
vms:
  - {name: hpc, host: old, vcpus: 4, memory: 2GiB, needs: {cpu_mode: passthrough}}
