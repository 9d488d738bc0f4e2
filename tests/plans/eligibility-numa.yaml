# A VM that is bound to a NUMA node goes only to a host that has memory on that node, with room on it.
#? explain bound
#? explain pinned
settings: {policy: balance, failover: 0, tolerance: 1}
hosts:
  - {name: old, cpus: 16, memory: 64GiB, state: maintenance}
  - {name: one-node, cpus: 16, memory: 64GiB, facts: {numa_nodes: [{id: 0, memory: 64GiB, threads: "0-15"}]}}
  - name: empty-node
    cpus: 16
    memory: 64GiB
    facts: {numa_nodes: [{id: 0, memory: 64GiB, threads: "0-7"}, {id: 1, threads: "8,10-15"}]}
  - name: full-node
    cpus: 16
    memory: 64GiB
    facts: &two {numa_nodes: [{id: 0, memory: 32GiB, threads: "0-7"}, {id: 1, memory: 32GiB, threads: "8-15"}]}
  - {name: roomy, cpus: 16, memory: 64GiB, facts: *two}
vms:
  - {name: bound, host: old, vcpus: 2, memory: 12GiB, needs: {bound_nodes: "1", bound_strictly: true}}
  - {name: pinned, host: old, vcpus: 1, memory: 1GiB, needs: {bound_threads: "9"}}
  - {name: on-node-1, host: full-node, vcpus: 2, memory: 20GiB, needs: {bound_nodes: "1", bound_strictly: true}}
  - {name: unbound, host: full-node, vcpus: 2, memory: 8GiB}
  - {name: on-node-0, host: roomy, vcpus: 2, memory: 30GiB, needs: {bound_nodes: "0", bound_strictly: true}}
