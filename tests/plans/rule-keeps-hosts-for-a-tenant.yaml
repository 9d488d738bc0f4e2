# Others leave the tenant's hosts, except the monitor, and the tenant leaves all other hosts.
settings: {failover: 0, tolerance: 1}
hosts:
  - {name: a1, cpus: 16, memory: 64GiB, labels: {tenant: acme}}
  - {name: h1, cpus: 16, memory: 64GiB}
  - {name: h2, cpus: 16, memory: 64GiB}
vms:
  - {name: acme1, host: a1, vcpus: 1, memory: 4GiB, tags: [acme]}
  - {name: acme2, host: h1, vcpus: 1, memory: 4GiB, tags: [acme]}
  - {name: monitor, host: a1, vcpus: 1, memory: 4GiB}
  - {name: guest, host: a1, vcpus: 1, memory: 4GiB}
  - {name: other, host: a1, vcpus: 1, memory: 4GiB}
rules:
  - {name: only-acme, type: never-on, except_tags: [acme], except_vms: [monitor], host_labels: {tenant: acme}}
  - {name: acme-home, type: never-on, tags: [acme], except_host_labels: {tenant: acme}}
  - {name: not-h2, type: only-on, vms: [guest], hosts: ["h*"], except_hosts: [h2]}
  - {name: misspelt, type: only-on, except_tags: [acne], except_hosts: [h9]}
#? move guest h2
