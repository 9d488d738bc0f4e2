# At dawn both targets are as idle. The office VM joins the one whose load came by night.
time: 2024-01-08T05:30:00Z
settings: {failover: 0}
hosts:
  - {name: h1, cpus: 8, memory: 64GiB}
  - {name: h2, cpus: 8, memory: 64GiB}
  - {name: h3, cpus: 8, memory: 64GiB, state: maintenance}
vms:
  - {name: office1, host: h1, vcpus: 8, memory: 4GiB, cpu_used: 0.5, forecast: &office {observed: 7d, fast: {mean: 0.5}, medium: {mean: 0.5}, slow: {mean: 0.5}, history: X19fX19fX19fX19fX19fX4+Pj4+Pj4+Pj4+Pj4+Pj4+Pj4+PX19fX19fX19fX19fX19fX19fX19fX19fX19fX4+Pj4+Pj4+Pj4+Pj4+Pj4+Pj4+PX19fX19fX19fX19fX19fX19fX19fX19fX19fX4+Pj4+Pj4+Pj4+Pj4+Pj4+Pj4+PX19fX19fX19fX19fX19fX19fX19fX19fX19fX4+Pj4+Pj4+Pj4+Pj4+Pj4+Pj4+PX19fX19fX19fX19fX19fX19fX19fX19fX19fX4+Pj4+Pj4+Pj4+Pj4+Pj4+Pj4+PX19fX19fX19fX19fX19fX19fX19fX19fX19fX4+Pj4+Pj4+Pj4+Pj4+Pj4+Pj4+PX19fX19fX19fX19fX19fX19fX19fX19fX19fX4+Pj4+Pj4+Pj4+Pj4+Pj4+Pj4+PX19fX19fX19fX19fYGBgYGBgYGBgYGBgYGBgYGBgYGBgYGBgYGBgYGBgYGBgYGBgYGBgYGBgYGBgYGBgYGBgYGBgYGA=}}
  - {name: backup, host: h2, vcpus: 8, memory: 4GiB, cpu_used: 0.5, forecast: {observed: 7d, fast: {mean: 0.5}, medium: {mean: 0.5}, slow: {mean: 0.5}, history: j4+Pj4+PX19fX19fX19fX19fX19fX19fX19fX19fX19fX19fX19fX19fX19fX19fj4+Pj4+PX19fX19fX19fX19fX19fX19fX19fX19fX19fX19fX19fX19fX19fX19fj4+Pj4+PX19fX19fX19fX19fX19fX19fX19fX19fX19fX19fX19fX19fX19fX19fj4+Pj4+PX19fX19fX19fX19fX19fX19fX19fX19fX19fX19fX19fX19fX19fX19fj4+Pj4+PX19fX19fX19fX19fX19fX19fX19fX19fX19fX19fX19fX19fX19fX19fj4+Pj4+PX19fX19fX19fX19fX19fX19fX19fX19fX19fX19fX19fX19fX19fX19fj4+Pj4+PX19fX19fX19fX19fX19fX19fX19fX19fX19fX19fX19fX19fX19fX19fYGBgYGBgYGBgYGBgYGBgYGBgYGBgYGBgYGBgYGBgYGBgYGBgYGBgYGBgYGBgYGBgYGBgYGBgYGA=}}
  - {name: office2, host: h3, vcpus: 8, memory: 4GiB, cpu_used: 0.5, forecast: *office}
