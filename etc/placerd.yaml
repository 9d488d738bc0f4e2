# placerd's configuration; see placerd.yaml(5). Check it with `placerd --check`, and apply it with
# `systemctl reload placerd`. Keys that are commented out show their default, unless they are marked
# as an example. Relative paths are relative to this file.

# dry-run only proposes, approve waits for `placerctl approve`, and active acts.
mode: dry-run

# Changing these five takes a restart.
#listen: 0.0.0.0:7447
#control_socket: /run/placerd/control.sock
#state_dir: /var/lib/placerd
# Example. Read-only, with no authentication; without this key there is none.
#http: 127.0.0.1:7448
# Example. Shares the state with a standby. etcd needs an authority of its own; see standby.md.
#store: {etcd: ["https://etcd1.example:2379", "https://etcd2.example:2379"]}

# Example. The name that a proxy in front of `http` sends in its Host header.
#http_hosts: [placer.example]

# Make these with `placerctl cert`, or use the cluster's libvirt certificates.
tls:
  ca: /etc/placerd/pki/ca.pem
  cert: /etc/placerd/pki/daemon.pem
  key: /etc/placerd/pki/daemon.key

# A disk under these paths is the same disk on every host. A guest with any other disk is not moved.
shared_storage: [/srv/images]

hosts:
  - name: h1
    uri: qemu+tls://h1.example/system
  - name: h2
    uri: qemu+tls://h2.example/system
    # Examples of what else a host may have:
    #peer_uri: qemu+tls://h2.internal.example/system
    #migration_address: 192.0.2.12
    #labels: {rack: b}
    #state: maintenance
    #reserved_memory: 4GiB
    #thresholds: {cpu: {high: 70%}}
    #watts: [86, 102, 117]
    #power: {driver: ipmi, address: bmc2.example, user: placerd, password_credential: secret_bmc}
    #fence:
    #  - {driver: bmc}
    #  - {driver: agent, command: [fence_apc_snmp], options: {ip: pdu1.example, plug: 7}}

# A host is overloaded when its mean over the window is above `high`.
#thresholds:
#  cpu: {low: 30%, high: 80%}
#  memory: {low: 30%, high: 90%}
#window: 5m
#interval: 30s

# A guest that was moved is left alone this long.
#cooldown: 15m

# Failover capacity: this many hosts may be lost, and their guests still fit on the rest.
#failover: 1

# With manual, `placerctl recover` fences a dead host and restarts its guests; auto also does that
# unasked. With either, guests wait for placerd after their host boots. Read recovery.md first.
#recovery:
#  mode: off
#  after: 3m
#  start_delay: 5m

#migration:
#  per_host: 2
#  per_cluster: 8
#  max_downtime: 500ms
#  auto_converge: true
#  tls: auto

#power:
#  enabled: false
#  min_hosts_on: 2

# Example. `apart` is an anti-affinity rule, and `together` an affinity rule.
#rules:
#  - {name: databases, type: apart, vms: [db1, db2]}
#  - {name: licence, type: only-on, vms: [erp], hosts: [h1]}

# Example. Only drains and recoveries run at these times, on this machine's clock.
#quiet_hours:
#  - {days: mon-fri, from: "08:00", to: "18:00"}

# Example. Run, with no shell, on failures and alarms; PLACERD_MESSAGE says what happened.
#on_event:
#  command: [/usr/local/bin/page-oncall, --team, virt]

#keep_history: 90d
#keep_load: 14d
#keep_plans: 100
