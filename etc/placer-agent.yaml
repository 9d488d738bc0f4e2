# placer-agent's configuration; see placer-agent.yaml(5). Check it with `placer-agent --check`, and
# apply it with `systemctl reload placer-agent`. Keys that are commented out show their default,
# unless they are marked as an example. Relative paths are relative to this file.

# Where placerd listens. With a standby, list both: [control1.example, control2.example]
daemon: 127.0.0.1:7447

# Example. The name in the daemon's certificate, if that is not the address above.
#daemon_name: control.example

# Example. The host's name in placerd.yaml and in its certificate, if that is not the machine's.
#name: h1

#uri: qemu:///system
#interval: 10s

# Example. For clusters of mixed processors: what `placer-agent --calibrate` prints, on every host.
#cpu_speed: 1.0

# Where QEMU has its certificates for migration. Change it if qemu.conf names another folder.
#qemu_cert_dir: /etc/pki/qemu

# From `placerctl cert`, or the cluster's libvirt certificates. Add `crl` to refuse revoked ones.
tls:
  ca: /etc/placerd/pki/ca.pem
  cert: /etc/placerd/pki/agent.pem
  key: /etc/placerd/pki/agent.key
