# The smaller VMs are cheaper to move, but the others even out the load as well.
settings: {failover: 0}
hosts:
  - {name: h1, cpus: 16, memory: 512GiB}
  - {name: h2, cpus: 16, memory: 512GiB}
vms:
  - {name: db1, host: h1, vcpus: 4, memory: 1GiB, cpu_used: 3, priority: 1}
  - {name: db2, host: h1, vcpus: 4, memory: 1GiB, cpu_used: 3, priority: 1}
  - {name: web1, host: h1, vcpus: 4, memory: 2GiB, cpu_used: 3}
  - {name: web2, host: h1, vcpus: 4, memory: 2GiB, cpu_used: 3}
