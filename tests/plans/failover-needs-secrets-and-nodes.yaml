# No failover capacity is kept for a VM whose secret, NUMA node or address no other host has.
settings: {policy: balance, failover: 1, tolerance: 1}
hosts:
  - name: h1
    cpus: 16
    memory: 64GiB
    facts: {secrets_known: true, secrets: [ceph, own], numa_nodes: [{id: 0, memory: 32GiB}, {id: 1, memory: 32GiB}]}
  - name: h2
    cpus: 16
    memory: 16GiB
    facts: {secrets_known: true, secrets: [ceph], numa_nodes: [{id: 0, memory: 16GiB}]}
vms:
  - {name: encrypted, host: h1, vcpus: 1, memory: 17GiB, needs: {secrets: [own]}}
  - {name: bound, host: h1, vcpus: 1, memory: 17GiB, needs: {bound_nodes: "1"}}
  - {name: console, host: h1, vcpus: 1, memory: 17GiB, needs: {addresses: [192.0.2.1]}}
  - {name: ceph, host: h1, vcpus: 1, memory: 2GiB, needs: {secrets: [ceph]}}
