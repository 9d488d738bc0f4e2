# placer-agent reports this host to placerd. After a change, run `placer-agent --check` and send
# the agent SIGHUP. Relative paths start from this file's directory.

# The host's name in placerd.yaml and in its certificate. Default: the machine's host name.
#name: h1

# Where placerd listens. With a standby, list both: [control1.example, control2.example]
daemon: 127.0.0.1:7447

# The name in the daemon's certificate, if that is not the address above.
#daemon_name: control.example

#uri: qemu:///system
#interval: 10s

# For clusters of unlike processors: what `placer-agent --calibrate` prints, on every host.
#cpu_speed: 1.0

# From `placerctl cert`, or the cluster's libvirt certificates.
tls:
  ca: /etc/placerd/pki/ca.pem
  cert: /etc/placerd/pki/agent.pem
  key: /etc/placerd/pki/agent.key
  #crl: /etc/placerd/pki/crl.pem
