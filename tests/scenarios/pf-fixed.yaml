# Li, Peng, Cui and He's scenarios 1 and 2, with tasks of one length; --count gives the other sizes.
# docs/papers.md says which figures are theirs and which are assumed.
duration: 30000s
step: 5m

settings:
  policy: pf
  failover: 0
  migration: {per_cluster: 50, bandwidth: 10Gbit/s}
  power: {enabled: true, min_hosts_on: 1}
  templates:
    - {name: small, vcpus: 2, memory: 4GiB, cpu_used: 0.5}
    - {name: medium, vcpus: 4, memory: 8GiB, cpu_used: 1}
    - {name: large, vcpus: 8, memory: 16GiB, cpu_used: 2}

hosts:
  - name: host
    count: 50
    can_power: true
    models:
      - &server {name: g3, cpus: 8, memory: 256GiB, watts: HpProLiantMl110G3PentiumD930}
      - {<<: *server, name: g4, watts: HpProLiantMl110G4Xeon3040}
      - {<<: *server, name: g5, watts: HpProLiantMl110G5Xeon3075}
      - {<<: *server, name: x3470, watts: IbmX3250XeonX3470}
      - {<<: *server, name: x3480, watts: IbmX3250XeonX3480}
      - {<<: *server, name: x5670, watts: IbmX3550XeonX5670}
      - {<<: *server, name: x5675, watts: IbmX3550XeonX5675}

vms:
  - {name: vm, count: 100, templates: [small, medium, large], arrivals: {every: 0s}, runs_containers: true}

containers:
  - name: container
    count: 300
    cpu: 1
    memory: 512MiB
    life: 30000s
    load: {planetlab: true, mean: 0.12, spread: 0.9, noise: 0.7}
