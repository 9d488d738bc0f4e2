# Members are found by tag, and another host in the same rack is no better.
settings: {policy: balance, failover: 0}
hosts:
  - {name: a1, cpus: 16, memory: 64GiB, labels: {rack: a}}
  - {name: a2, cpus: 16, memory: 64GiB, labels: {rack: a}}
  - {name: a3, cpus: 16, memory: 64GiB, labels: {rack: a}}
  - {name: b1, cpus: 16, memory: 64GiB, labels: {rack: b}}
vms:
  - {name: etcd1, host: a1, vcpus: 4, memory: 2GiB, tags: [etcd]}
  - {name: etcd2, host: a2, vcpus: 4, memory: 2GiB, tags: [etcd]}
rules:
  - {name: quorum, type: apart, tags: [etcd], across: rack}
