# Four VMs on two hosts are spread as far as they can be.
settings: {policy: balance, failover: 0}
hosts:
  - {name: h1, cpus: 16, memory: 64GiB}
  - {name: h2, cpus: 16, memory: 64GiB}
vms:
  - {name: web0, host: h1, vcpus: 4, memory: 2GiB}
  - {name: web1, host: h1, vcpus: 4, memory: 2GiB}
  - {name: web2, host: h1, vcpus: 4, memory: 2GiB}
  - {name: web3, host: h1, vcpus: 4, memory: 2GiB}
rules:
  - {name: web, type: apart, vms: ["web*"], hard: false}
