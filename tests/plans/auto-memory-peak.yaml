# h2 is the emptier now, but its VM fills its memory every Sunday.
time: 2024-01-08T05:30:00Z
settings: {failover: 0, tolerance: 100%, memory_overcommit: 2}
hosts:
  - {name: h1, cpus: 8, memory: 64GiB}
  - {name: h2, cpus: 8, memory: 64GiB}
  - {name: h3, cpus: 8, memory: 64GiB, state: maintenance}
vms:
  - {name: steady, host: h1, vcpus: 8, memory: 24GiB, cpu_used: 1}
  - {name: reports, host: h2, vcpus: 8, memory: 56GiB, cpu_used: 0.5, memory_used: 4GiB, forecast: {observed: 7d, fast: {mean: 0.5}, medium: {mean: 0.5}, slow: {mean: 0.5}, history: X19fX19fX19fX19fX19fX19fX19fX19fX19fX19fX19fX19fX19fX19fX19fX19fX19fX19fX19fX19fX19fX19fX19fX19fX19fX19fX19fX19fX19fX19fX19fX19fX19fX19fX19fX19fX19fX19fX19fX19fX19fX19fX19fX19fX19fX19fX19fX19fX19fX19fX19fX19fX19fX19fX19fX19fX19fX19fX19fX19fX19fX19fX19fX19fX19fX19fX19fX19fX19fX19fX19fX19fX19fX19fX19fX19fX19fX19fX19fX19fX19fX19fX19fX19fX19fX19fX19fX19fX19fX19fX19fX19fX19fX19fX19fX19fX19fX19fX19fX19fX19fX19fX19fX19fX19fX19fX19fX19fX19fX19fX19fX19fYGBgYGBgYGBgYGBgYGBgYGBgYGBgYGBgm5ubm5ubm5tgYGBgYGBgYGBgYGBgYGBgYGBgYGBgYGA=}}
  - {name: leaver, host: h3, vcpus: 8, memory: 16GiB, cpu_used: 0.5}
