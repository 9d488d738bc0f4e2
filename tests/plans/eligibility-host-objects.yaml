# The target needs the VM's secrets, nwfilters, addresses and VFIO devices. A list that is unknown limits nothing.
#? explain ceph
#? explain filtered
#? explain console
#? explain vf
settings: {policy: balance, failover: 0}
hosts:
  - {name: old, cpus: 16, memory: 64GiB, state: maintenance, facts: {vfio_devices: ["0000:3b:00.2 nic"]}}
  - name: bare
    cpus: 16
    memory: 64GiB
    facts: {secrets_known: true, nwfilters_known: true, addresses: [192.0.2.2], vfio_devices: ["0000:3b:00.2 gpu"]}
  - {name: unknown, cpus: 16, memory: 64GiB, facts: {vfio_devices: ["0000:3b:00.2 nic"]}}
  - name: ready
    cpus: 16
    memory: 64GiB
    facts: {secrets_known: true, secrets: [ceph], nwfilters_known: true, nwfilters: [clean-traffic],
            addresses: [192.0.2.1], vfio_devices: ["0000:3b:00.2 nic"]}
vms:
  - {name: ceph, host: old, vcpus: 1, memory: 1GiB, needs: {secrets: [ceph]}}
  - {name: filtered, host: old, vcpus: 1, memory: 1GiB, needs: {nwfilters: [clean-traffic], warnings: [may not arrive]}}
  - {name: console, host: old, vcpus: 1, memory: 1GiB, needs: {addresses: [192.0.2.1]}}
  - {name: vf, host: old, vcpus: 1, memory: 1GiB, needs: {vfio_devices: ["0000:3b:00.2"]}}
  - {name: other-vf, host: unknown, vcpus: 1, memory: 1GiB, needs: {vfio_devices: ["0000:3b:00.2"]}}
  - {name: refused, host: old, vcpus: 1, memory: 1GiB, blocker: cannot migrate (it has a non-migratable device)}
