# `cpu_mismatch: microcode` lets a drain or an order take a passed-through CPU to a host that has been patched.
#? explain hpc
#? explain staying
#? move staying patched
settings: {policy: balance, failover: 0, tolerance: 1, migration: {cpu_mismatch: microcode}}
hosts:
  - {name: old, cpus: 16, memory: 64GiB, state: maintenance, facts: &old {cpu: {vendor: A, microcode: "1", features: [a, b]}}}
  - {name: also-old, cpus: 2, memory: 64GiB, facts: *old}
  - {name: patched, cpus: 16, memory: 64GiB, facts: {cpu: {vendor: A, microcode: "2", features: [a, b, c]}}}
  - {name: reduced, cpus: 16, memory: 64GiB, facts: {cpu: {vendor: A, microcode: "2", features: [a]}}}
  - {name: foreign, cpus: 16, memory: 64GiB, facts: {cpu: {vendor: B, microcode: "1", features: [a, b]}}}
vms:
  - {name: hpc, host: old, vcpus: 4, memory: 2GiB, needs: {cpu_mode: passthrough}}
  - {name: staying, host: also-old, vcpus: 1, memory: 2GiB, needs: {cpu_mode: passthrough}}
