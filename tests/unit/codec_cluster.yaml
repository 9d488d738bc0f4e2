version: 1
time: "2030-01-31T08:00:00.123000Z"
sample_interval: 10s
quiet: true
seed: 4000000000
settings:
  policy: pf
  thresholds:
    cpu:
      low: 0.2
      high: 0.7
    memory:
      low: 0.25
      high: 0.85
    network:
      low: 0.1
      high: 0.6
  window: 90s
  interval: 7s
  cooldown: 0s
  tolerance: 0.05
  margin: 0.2
  memory_overcommit: 1.5
  vcpus_per_thread: 4
  failover: 2
  max_moves: 9
  shared_storage: [/srv/images, "pool:fast"]
  migration:
    per_host: 3
    per_cluster: 5
    bandwidth: 125MiB/s
    tls: true
    auto_converge: false
    max_downtime: 1s
    timeout: 20m
    cpu_mismatch: microcode
    copy_storage: drain
    keep_stale: 2h
    streams: 8
    compress: false
    backoff: 1m
  power:
    enabled: true
    min_hosts_on: 1
    hold: 2m
    min_on_time: 3m
    min_off_time: 4m
    max_cycles_per_day: 5
    sleep_timeout: 6m
    wake_timeout: 7m
    backoff: 8m
    require_test: false
  groups:
    - {name: ceph, hosts: ["h*"], host_labels: [role=osd], thresholds: {cpu: {high: 0.6}}, min_hosts_on: 3}
  templates:
    - {name: small, vcpus: 1, memory: 2GiB, network: 1MiB/s, cpu_used: 0.5}
  overload_risk: 0.02
  queueing:
    max_wait: 1m
  auto:
    aggressiveness: 4
    forecast: false
  auction:
    period: 1m
    beta: 2
    mu_min: 1.1
    mu_max: 1.2
  pf:
    period: 1m
    departures: 2
hosts:
  - {name: h1, cpus: 32, cpu_speed: 1.25, memory: 256GiB, reserved_memory: 4GiB, network: 1GiB/s, labels: [rack=a], thresholds: {memory: {low: 0.1}}, boot_time: 3m, watts: [86, 102.5, 117], state: maintenance, booting: true, warming: true, drain_stopped: true, drain_copies: true, local_pools: [{name: a, path: /a, size: 1TiB, free: 1GiB, volumes: [db]}], migration_rates: [{to: "主机 2", rate: 1GiB/s}], drain_reason: "new disks", awaits_maintenance: true, cpu_other: 0.30000000000000004, memory_other: 1025B, cpu_pressure: 0.01, memory_pressure: 0, overloaded_for: 0s, underloaded_for: 1500ms, surplus: true, stay_on: "runs placerd", stay_off: "failed to wake", can_power: true, facts: {uuid: u1, boot_id: b1, cpus: 64, cpu_speed: 1.5, memory: 257GiB, arch: x86_64, cpu: {vendor: AMD, model: EPYC, microcode: "17", features: [avx, sse4.2]}, virt_types: [kvm], machines: [q35], networks: [default], bridges: [br0], pools: [fast], storage: [/srv/images], hugepages: [{page: 2MiB, total: 8GiB}]}}
  - {name: "主机 2", cpus: 1, memory: 1MiB, state: unknown, facts: {}}
vms:
  - {name: db, vcpus: 4, memory: 8GiB, network: 3MiB/s, movable: drain-only, priority: -5, reserved_cpu: 1.5, reserved_memory: 2GiB, tags: [sql], template: small, host: h1, migrating_to: "主机 2", state: paused, memory_used: 3GiB, cpu_history: [9, 8], cpu_used: [1, 2.5], cpu_delay: 0.125, dirty_bytes_per_s: 1000000.5, cooldown: 61s, frozen: "outcome unknown", barriers: [{host: h1, reason: failed}], local_disks: [{path: /a/iso, kind: read-only, size: 2GiB, data: 1GiB, problem: "is encrypted"}], stale_copies: [{host: h1, path: /a/db, data: 1GiB}], max_wait: 5s, waited: 7s, forecast: {observed: 1h, slow: {mean: 1.5, error: 0.25}, variance: 1e-07}, uuid: aa, needs: {arch: x86_64, virt_type: kvm, machine: q35, cpu_mode: passthrough, cpu: {model: EPYC}, min_cpus: 8, pinned: "2-3,7", hugepages: default, networks: [default], bridges: [br0], disks: [/srv/images/db], pools: [fast], blockers: ["has a snapshot"]}, metadata_rules: [{name: dbs, type: apart}]}
  - {name: db, vcpus: 1, memory: 1GiB, lost: true, cpu_history: [3], cpu_used: 0.5, uuid: bb}
rules:
  - {name: dbs, type: apart, vms: ["db*"], tags: [sql], across: rack, hard: false, yield_on_drain: true}
  - {name: licence, type: only-on, vms: [db], except_vms: [web], except_tags: [test], hosts: [h1], host_labels: [rack=a], except_hosts: [h9], except_host_labels: [rack=z]}
last_target: h1
traffic:
  - {template: small, arrivals_per_s: 0.25, services_per_s: 0.001}
  - {arrivals_per_s: 1}
since_pass:
  elapsed: 1m
  departures: 3
