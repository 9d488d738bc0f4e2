# Hard rules, eligibility and the controller's objections hold. A soft rule gives way.
settings: {policy: none, failover: 0, shared_storage: [/srv]}
hosts:
  - {name: h1, cpus: 16, memory: 64GiB, facts: {}}
  - {name: h2, cpus: 16, memory: 64GiB, facts: {storage: [/srv]}}
  - {name: drained, cpus: 16, memory: 64GiB, state: maintenance}
vms:
  - {name: db1, host: h1, vcpus: 1, memory: 1GiB}
  - {name: db2, lost: true, vcpus: 1, memory: 2GiB}
  - {name: db3, lost: true, vcpus: 1, memory: 1GiB}
  - {name: web1, host: h1, vcpus: 1, memory: 1GiB}
  - {name: web2, host: h2, vcpus: 1, memory: 1GiB}
  - {name: web3, lost: true, vcpus: 1, memory: 1GiB}
  - {name: stored, lost: true, vcpus: 1, memory: 1GiB, needs: {disks: [/srv/stored]}}
  - {name: licensed, lost: true, vcpus: 1, memory: 1GiB}
  - {name: sealed, lost: true, vcpus: 1, memory: 1GiB, frozen: it would lose its TPM state}
rules:
  - {name: dbs, type: apart, vms: ["db*"]}
  - {name: webs, type: apart, vms: ["web*"], hard: false}
  - {name: licence, type: only-on, vms: [licensed], hosts: [drained]}
