# The smaller VM would be the one to go, but it writes faster than it could be copied.
#? explain writer
settings: {failover: 0, migration: {bandwidth: 100MiB/s}}
hosts:
  - {name: h1, cpus: 8, memory: 64GiB}
  - {name: h2, cpus: 8, memory: 64GiB}
vms:
  - {name: writer, host: h1, vcpus: 4, memory: 2GiB, cpu_used: 3.5, dirty_bytes_per_s: 209715200}
  - {name: reader, host: h1, vcpus: 4, memory: 8GiB, cpu_used: 3.5, dirty_bytes_per_s: 10485760}
