# The VM whose outcome is unknown may never leave h1, so h1 has no threads for the new one.
version: 1
settings: {failover: 0, vcpus_per_thread: 1}
hosts:
  - {name: h1, cpus: 4, memory: 32GiB}
  - {name: h2, cpus: 4, memory: 32GiB}
vms:
  - {name: db, host: h1, migrating_to: h2, vcpus: 4, memory: 1GiB, frozen: its outcome is not known}
  - {name: new, vcpus: 1, memory: 1GiB}
