placerd(8) "placerd"

# NAME

placerd - balance the guests of a KVM/libvirt cluster, and power its hosts off and on

# SYNOPSIS

*placerd* [*--config* _FILE_] [*--dry-run*] [*--check*] [*--verbose*]

# DESCRIPTION

placerd live-migrates guests off overloaded hosts, drains hosts, and keeps affinity rules and
failover capacity. It learns each host's load from *placer-agent*(8), and acts through libvirt. If you
turn it on, placerd also powers idle hosts off and on, and fences a dead host to restart its guests
elsewhere. Except by fencing, it never stops a guest.

By default it runs in dry-run, in which it proposes actions and changes nothing. Set *mode* in its
configuration to let it act. Use *placerctl*(1) to monitor and control it.

It stays in the foreground, and is meant to be run by _placerd.service_.

# OPTIONS

*-c*, *--config* _FILE_
	Read _FILE_ instead of _/etc/placerd.yaml_.

*-n*, *--dry-run*
	Run in dry-run whatever mode the file sets, even after a reload.

*--check*
	Check the file and its certificates, then exit.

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
	Stop. Migrations under way continue, and placerd learns how they ended when it next starts.

# LOGGING

; include docs/install.md Logs

# ACCESS TO LIBVIRT

; include docs/install.md Giving placerd access to libvirt

# SANDBOX

; include docs/install.md The sandbox

# FILES

_/etc/placerd.yaml_
	The configuration; see *placerd.yaml*(5).

_/etc/placerd/pki_
	Certificates and keys.

_/var/lib/placerd_
	State, history and kept plans. With recovery on, the state has guests' definitions and their
	passwords.

_/run/placerd/control.sock_
	The control socket, open to root and the group placerd.

# EXIT STATUS

0 after a signal to stop, 1 on failure, and 2 for bad usage or a bad configuration.

# SEE ALSO

*placerctl*(1), *placerd.yaml*(5), *placer-agent*(8), and the manual in _/usr/share/doc/placerd_.
