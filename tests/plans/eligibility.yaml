# Each host but the last two lacks one thing. The feature "hypervisor" is on no host, so it binds
# none.
#? explain 00000000-0000-4000-8000-000000000001
settings: {policy: balance, failover: 0, shared_storage: [/srv, "pool:nfs"]}
hosts:
  - name: home
    cpus: 16
    memory: 64GiB
    facts: &usual {arch: x86_64, virt_types: [kvm], machines: [q35], networks: [lan], bridges: [br0],
                   pools: [nfs], storage: [/srv], cpu: {vendor: Intel, features: [avx2, sse2]},
                   hugepages: [{page: 2MiB, total: 8GiB}]}
  - name: arm
    cpus: 16
    memory: 64GiB
    facts: {<<: *usual, arch: aarch64}
  - name: no-kvm
    cpus: 16
    memory: 64GiB
    facts: {<<: *usual, virt_types: [qemu]}
  - name: old-qemu
    cpus: 16
    memory: 64GiB
    facts: {<<: *usual, machines: [pc]}
  - name: no-lan
    cpus: 16
    memory: 64GiB
    facts: {<<: *usual, networks: []}
  - name: no-bridge
    cpus: 16
    memory: 64GiB
    facts: {<<: *usual, bridges: [br1]}
  - name: no-pool
    cpus: 16
    memory: 64GiB
    facts: {<<: *usual, pools: []}
  - name: unmounted
    cpus: 16
    memory: 64GiB
    facts: {<<: *usual, storage: []}
  - name: amd
    cpus: 16
    memory: 64GiB
    facts: {<<: *usual, cpu: {vendor: AMD, features: [avx2, sse2]}}
  - name: old-cpu
    cpus: 16
    memory: 64GiB
    facts: {<<: *usual, cpu: {vendor: Intel, features: [sse2]}}
  - name: few-pages
    cpus: 16
    memory: 64GiB
    facts: {<<: *usual, hugepages: [{page: 2MiB, total: 2GiB}]}
  - name: few-threads
    cpus: 16
    memory: 64GiB
    facts: {<<: *usual, cpus: 8}
  - {name: twin, cpus: 16, memory: 64GiB}
  - name: new-cpu
    cpus: 16
    memory: 64GiB
    facts: {<<: *usual, cpu: {vendor: Intel, features: [avx2, avx512f, sse2]}}
  - {name: no-facts, cpus: 16, memory: 64GiB}
vms:
  - name: app
    uuid: 00000000-0000-4000-8000-000000000001
    host: home
    vcpus: 4
    memory: 4GiB
    needs: {arch: x86_64, virt_type: kvm, machine: q35, networks: [lan], bridges: [br0],
            pools: [nfs], disks: [/srv/app.img], hugepages: default, min_cpus: 12,
            cpu_mode: features, cpu: {vendor: Intel, features: [avx2, hypervisor]}}
  - {name: app, host: twin, vcpus: 4, memory: 2GiB, uuid: 00000000-0000-4000-8000-000000000002, state: stopped}
