# Moving the idle VMs would hardly touch the overload.
settings: {policy: balance, failover: 0, tolerance: 100%}
hosts:
  - {name: h1, cpus: 8, memory: 64GiB}
  - {name: h2, cpus: 8, memory: 64GiB}
vms:
  - {name: gpu, host: h1, vcpus: 8, memory: 2GiB, cpu_used: 8, movable: never}
  - {name: idle1, host: h1, vcpus: 4, memory: 2GiB, cpu_used: 0.05}
  - {name: idle2, host: h1, vcpus: 4, memory: 2GiB, cpu_used: 0.05}
