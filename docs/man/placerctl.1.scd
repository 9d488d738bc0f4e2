placerctl(1) "placerd"

# NAME

placerctl - monitor and control placerd

# SYNOPSIS

*placerctl* [*--socket* _PATH_] [*--json*] _COMMAND_ [_ARGUMENT_...]

# DESCRIPTION

placerctl talks to *placerd*(8) on its control socket. Run it as root or as a member of the group
placerd. You can give a VM by name or UUID. Put *--* before a name that starts with a dash.

# OPTIONS

These may come before or after the command.

*--socket* _PATH_
	The control socket. The default is *$PLACERD_SOCKET*, or else _/run/placerd/control.sock_.

*--json*
	Print JSON, for scripts. A failure is printed as JSON on standard output too.

*-h*, *--help*
	List the commands, or describe one.

*--version*
	Print the version. This takes no command.

# COMMANDS

; commands

# FILES

_$XDG_RUNTIME_DIR/placerctl/_, or else _~/.cache/placerctl/_
	The proposals that were last listed, for *approve --all* and *reject --all*.

# EXIT STATUS

0 on success, 1 on a failure or refusal, and 2 for bad usage, bad input or an unknown name.

# SEE ALSO

*placerd.yaml*(5), *placerd*(8), *placer-agent*(8), and the manual in _/usr/share/doc/placerd_.
