# Nothing to do, and nothing to report.
settings: {policy: balance, failover: 1}
hosts: []
vms: []
