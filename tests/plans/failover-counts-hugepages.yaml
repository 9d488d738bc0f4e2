# b has plenty of memory, but its pool is too small for the VM on a.
settings: {policy: none}
hosts:
  - {name: a, cpus: 8, memory: 128GiB, facts: {hugepages: [{page: 1GiB, total: 32GiB}]}}
  - {name: b, cpus: 8, memory: 128GiB, facts: {hugepages: [{page: 1GiB, total: 8GiB}]}}
vms:
  - {name: huge, host: a, vcpus: 2, memory: 16GiB, needs: {hugepages: 1GiB}}
