# Largest first leaves one VM unplaced, whichever host it prefers; 5+3+2 and 4+4+2 fit.
settings: {policy: balance, failover: 0, thresholds: {memory: {high: 100%}}}
hosts:
  - {name: old, cpus: 16, memory: 64GiB, state: maintenance}
  - {name: h2, cpus: 16, memory: 10GiB}
  - {name: h3, cpus: 16, memory: 10GiB}
vms:
  - {name: a, host: old, vcpus: 4, memory: 5GiB}
  - {name: b, host: old, vcpus: 4, memory: 4GiB}
  - {name: c, host: old, vcpus: 4, memory: 4GiB}
  - {name: d, host: old, vcpus: 4, memory: 3GiB}
  - {name: e, host: old, vcpus: 4, memory: 2GiB}
  - {name: f, host: old, vcpus: 4, memory: 2GiB}
