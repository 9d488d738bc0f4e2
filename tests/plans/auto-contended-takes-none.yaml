# h1 is relieved, and is not balanced again with the small VMs of h2.
settings: {failover: 0}
hosts:
  - {name: h1, cpus: 8, memory: 64GiB, cpu_pressure: 60%}
  - {name: h2, cpus: 8, memory: 64GiB}
vms:
  - {name: a, host: h1, vcpus: 8, memory: 4GiB, cpu_used: 3.6}
  - {name: b, host: h1, vcpus: 8, memory: 4GiB, cpu_used: 3.6}
  - {name: small0, host: h2, vcpus: 8, memory: 4GiB, cpu_used: 0.8}
  - {name: small1, host: h2, vcpus: 8, memory: 4GiB, cpu_used: 0.8}
  - {name: small2, host: h2, vcpus: 8, memory: 4GiB, cpu_used: 0.8}
