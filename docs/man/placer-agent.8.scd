placer-agent(8) "placerd"

# NAME

placer-agent - report a libvirt host's load and guests to placerd

# SYNOPSIS

*placer-agent* [*--config* _FILE_] [*--check*] [*--verbose*]

*placer-agent* *--calibrate*

# DESCRIPTION

placer-agent runs on every host of a cluster. It reads the host's load and guests from libvirt, over
a read-only connection, and sends them to *placerd*(8) over TLS. It changes nothing on the host and
listens on no port. It keeps trying while libvirt or placerd is unreachable.

It stays in the foreground, and is meant to be run by _placer-agent.service_.

# OPTIONS

*-c*, *--config* _FILE_
	Read _FILE_ instead of _/etc/placer-agent.yaml_.

*--check*
	Check the file and its certificates, then exit.

*--calibrate*
	Measure this host's *cpu_speed*, print it as a line for the file, and exit.

*-v*, *--verbose*
	Log debug messages too.

*--version*
	Print the version and exit.

*-h*, *--help*
	List the options and exit.

# SIGNALS

*SIGHUP*
	Reload the file and the certificates. If a file is bad, the old settings stay in use.

*SIGTERM*, *SIGINT*
	Stop, even while libvirt hangs.

# FILES

_/etc/placer-agent.yaml_
	The configuration; see *placer-agent.yaml*(5).

_/etc/placerd/pki/ca.pem_, _agent.pem_, _agent.key_
	The cluster's authority, and this host's certificate and key. The service makes them readable
	for its user when it starts or reloads.

_/etc/libvirt/hooks/qemu.d/placer-hook_
	A hook that libvirtd runs. After a reboot, it keeps protected guests from starting until placerd
	has confirmed that they were not restarted elsewhere. It has no effect unless *recovery.mode* is
	on; see recovery.md in placerd's manual.

# EXIT STATUS

0 after a signal to stop, 1 on failure, and 2 for bad usage or a bad configuration.

# SEE ALSO

*placerctl*(1), *placer-agent.yaml*(5), *placerd*(8)
