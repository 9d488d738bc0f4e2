# b has 16 GiB of ordinary memory beside its pool. The pool may be filled to the brim with no
# overload, the default size is the one that has pages, and a pool is cleared by its own VMs.
#? explain b
#? move plain b
settings: {policy: none, failover: 0}
hosts:
  - {name: a, cpus: 8, memory: 96GiB, state: maintenance, facts: {hugepages: [{page: 1GiB, total: 48GiB}]}}
  - {name: b, cpus: 8, memory: 64GiB, facts: {hugepages: [{page: 2MiB, total: 0B}, {page: 1GiB, total: 48GiB}]}}
  - {name: c, cpus: 8, memory: 24GiB, facts: {hugepages: [{page: 1GiB, total: 8GiB}]}}
vms:
  - {name: huge, host: a, vcpus: 1, memory: 40GiB, needs: {hugepages: default}}
  - {name: plain, host: a, vcpus: 1, memory: 20GiB}
  - {name: stays, host: b, vcpus: 1, memory: 8GiB, movable: never, needs: {hugepages: 1GiB}}
  - {name: yields, host: b, vcpus: 1, memory: 6GiB, needs: {hugepages: default}}
  - {name: bystander, host: b, vcpus: 1, memory: 7GiB}
