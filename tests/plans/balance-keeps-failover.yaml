# Balancing would leave no host with room for the large VM.
#? explain a
#? move a h3
settings: {policy: balance, failover: 1}
hosts:
  - {name: h1, cpus: 16, memory: 16GiB}
  - {name: h2, cpus: 16, memory: 16GiB}
  - {name: h3, cpus: 16, memory: 16GiB}
vms:
  - {name: large, host: h1, vcpus: 4, memory: 12GiB, movable: never}
  - {name: a, host: h2, vcpus: 4, memory: 5GiB, cpu_used: 4}
  - {name: b, host: h2, vcpus: 4, memory: 5GiB, cpu_used: 4}
