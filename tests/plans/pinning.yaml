# No two VMs get the same thread: `first` goes where its threads are free, and `second` has a VM
# moved out of its way. VMs that only share a wide set do not clash. min_cpus alone implies 0-1.
#? move second b
settings: {policy: none, failover: 0}
hosts:
  - {name: a, cpus: 16, memory: 32GiB, state: maintenance}
  - {name: b, cpus: 16, memory: 32GiB}
  - {name: c, cpus: 8, memory: 32GiB}
vms:
  - {name: first, host: a, vcpus: 2, memory: 4GiB, needs: {min_cpus: 2}}
  - {name: second, host: a, vcpus: 2, memory: 2GiB, needs: {pinned: "4,12"}}
  - {name: floats, host: a, vcpus: 2, memory: 1GiB, needs: {min_cpus: 16, pinned: none}}
  - {name: low, host: b, vcpus: 2, memory: 1GiB, movable: never, needs: {pinned: "1-2"}}
  - {name: in-the-way, host: b, vcpus: 2, memory: 1GiB, needs: {pinned: "3-5,^5"}}
  - {name: floats-too, host: b, vcpus: 2, memory: 1GiB, needs: {min_cpus: 16, pinned: none}}
