# Bandwidth is a third resource where hosts declare it.
settings: {policy: balance, failover: 0}
hosts:
  - {name: h1, cpus: 16, memory: 64GiB, network: 100MiB/s}
  - {name: h2, cpus: 16, memory: 64GiB, network: 100MiB/s}
  - {name: h3, cpus: 16, memory: 64GiB, network: 50MiB/s}
vms:
  - {name: cdn1, host: h1, vcpus: 4, memory: 2GiB, network: 50MiB/s}
  - {name: cdn2, host: h1, vcpus: 4, memory: 2GiB, network: 48MiB/s}
