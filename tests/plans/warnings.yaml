# Warnings for changes made outside placerd, and for a migration that may never converge.
settings: {policy: none, failover: 0, vcpus_per_thread: 2, migration: {bandwidth: 100MiB/s}}
hosts:
  - {name: drained, cpus: 8, memory: 32GiB, state: maintenance}
  - {name: crowded, cpus: 4, memory: 16GiB}
  - {name: spare, cpus: 8, memory: 32GiB}
vms:
  - {name: writer, host: drained, vcpus: 1, memory: 8GiB, dirty_bytes_per_s: 314572800}
  - {name: reader, host: drained, vcpus: 1, memory: 4GiB, dirty_bytes_per_s: 1048576}
  - {name: x, host: crowded, vcpus: 4, memory: 12GiB, memory_used: 1GiB, needs: {pinned: "0-3"}}
  - {name: y, host: crowded, vcpus: 4, memory: 12GiB, memory_used: 1GiB}
  - {name: z, host: crowded, vcpus: 1, memory: 1GiB, needs: {pinned: "2"}}
