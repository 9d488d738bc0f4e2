# Hosts in any other state take nothing, and one with too few threads takes no wide VM.
#? explain wide
settings: {policy: balance, failover: 0}
hosts:
  - {name: old, cpus: 16, memory: 64GiB, state: maintenance}
  - {name: older, cpus: 16, memory: 64GiB, state: maintenance}
  - {name: lab, cpus: 16, memory: 64GiB, state: excluded}
  - {name: mute, cpus: 16, memory: 64GiB, state: unknown}
  - {name: dark, cpus: 16, memory: 64GiB, state: off}
  - {name: small, cpus: 2, memory: 256GiB}
  - {name: busy, cpus: 16, memory: 64GiB}
vms:
  - {name: wide, host: old, vcpus: 8, memory: 2GiB}
  - {name: web, host: busy, vcpus: 4, memory: 24GiB, cpu_used: 3, movable: never}
