# All is quiet, but a and b were busy at the same hours last week. c and d took turns.
#? explain h1
time: 2024-01-08T05:30:00Z
settings: {failover: 0, tolerance: 100%}
hosts:
  - {name: h1, cpus: 8, memory: 64GiB}
  - {name: h2, cpus: 8, memory: 64GiB}
  - {name: h3, cpus: 8, memory: 64GiB}
vms:
  - {name: a, host: h1, vcpus: 8, memory: 4GiB, cpu_used: 0.5, forecast: &office {observed: 7d, fast: {mean: 0.5}, medium: {mean: 0.5}, slow: {mean: 0.5}, history: X19fX19fX19fX19fX19fX4+Pj4+Pj4+Pj4+Pj4+Pj4+Pj4+PX19fX19fX19fX19fX19fX19fX19fX19fX19fX4+Pj4+Pj4+Pj4+Pj4+Pj4+Pj4+PX19fX19fX19fX19fX19fX19fX19fX19fX19fX4+Pj4+Pj4+Pj4+Pj4+Pj4+Pj4+PX19fX19fX19fX19fX19fX19fX19fX19fX19fX4+Pj4+Pj4+Pj4+Pj4+Pj4+Pj4+PX19fX19fX19fX19fX19fX19fX19fX19fX19fX4+Pj4+Pj4+Pj4+Pj4+Pj4+Pj4+PX19fX19fX19fX19fX19fX19fX19fX19fX19fX4+Pj4+Pj4+Pj4+Pj4+Pj4+Pj4+PX19fX19fX19fX19fX19fX19fX19fX19fX19fX4+Pj4+Pj4+Pj4+Pj4+Pj4+Pj4+PX19fX19fX19fX19fYGBgYGBgYGBgYGBgYGBgYGBgYGBgYGBgYGBgYGBgYGBgYGBgYGBgYGBgYGBgYGBgYGBgYGBgYGA=}}
  - {name: b, host: h1, vcpus: 8, memory: 2GiB, cpu_used: 0.5, forecast: *office}
  - {name: c, host: h2, vcpus: 8, memory: 4GiB, cpu_used: 0.5, forecast: *office}
  - {name: d, host: h2, vcpus: 8, memory: 4GiB, cpu_used: 0.5, forecast: {observed: 7d, fast: {mean: 0.5}, medium: {mean: 0.5}, slow: {mean: 0.5}, history: j4+Pj4+PX19fX19fX19fX19fX19fX19fX19fX19fX19fX19fX19fX19fX19fX19fj4+Pj4+PX19fX19fX19fX19fX19fX19fX19fX19fX19fX19fX19fX19fX19fX19fj4+Pj4+PX19fX19fX19fX19fX19fX19fX19fX19fX19fX19fX19fX19fX19fX19fj4+Pj4+PX19fX19fX19fX19fX19fX19fX19fX19fX19fX19fX19fX19fX19fX19fj4+Pj4+PX19fX19fX19fX19fX19fX19fX19fX19fX19fX19fX19fX19fX19fX19fj4+Pj4+PX19fX19fX19fX19fX19fX19fX19fX19fX19fX19fX19fX19fX19fX19fj4+Pj4+PX19fX19fX19fX19fX19fX19fX19fX19fX19fX19fX19fX19fX19fX19fYGBgYGBgYGBgYGBgYGBgYGBgYGBgYGBgYGBgYGBgYGBgYGBgYGBgYGBgYGBgYGBgYGBgYGBgYGA=}}
