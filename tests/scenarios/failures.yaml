# Each type of host failure, under automatic recovery. Change the mode to off to compare.
duration: 4h
step: 10s

recovery: {mode: auto, after: 3m}

hosts:
  - {name: h, count: 6, cpus: 32, memory: 128GiB}

vms:
  - name: web
    count: 30
    templates: [mixed-small, mixed-medium]
    autostart: true
    load: {mean: 0.3, noise: 0.2}
  - name: job
    count: 10
    templates: compute-medium

failures:
  - {host: h1, at: 20m, for: 1h}                # fenced; its VMs are restarted elsewhere
  - {host: h2, at: 100m, for: 0s}               # a reboot; it gets its VMs back
  - {host: h3, at: 2h, type: agent, for: 20m}   # libvirt answers, so it is left alone
  - {host: h4, at: 150m, type: network, for: 1m} # back before it is suspect
  - {host: h5, at: 3h, type: network, for: 20m} # fenced while its VMs still run
