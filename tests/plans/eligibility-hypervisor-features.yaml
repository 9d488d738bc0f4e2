# Where hosts say what their hypervisors offer, that decides in place of their processors' features.
#? explain nested
settings: {policy: balance, failover: 0}
hosts:
  - name: old
    cpus: 16
    memory: 64GiB
    state: maintenance
    facts: {cpu: {features: [pcid, topoext, vmx]}, hypervisor_features: [pcid, vmx]}
  - {name: nesting-off, cpus: 16, memory: 64GiB, facts: {cpu: {features: [pcid, topoext, vmx]}, hypervisor_features: [pcid]}}
  - {name: emulates, cpus: 16, memory: 64GiB, facts: {cpu: {features: [topoext, vmx]}, hypervisor_features: [pcid, vmx]}}
vms:
  - {name: nested, host: old, vcpus: 4, memory: 2GiB, needs: {cpu_mode: features, cpu: {features: [pcid, topoext, vmx]}}}
