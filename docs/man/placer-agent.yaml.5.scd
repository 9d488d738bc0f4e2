placer-agent.yaml(5) "placerd"

# NAME

placer-agent.yaml - configuration of placer-agent

# DESCRIPTION

*placer-agent*(8) reads _/etc/placer-agent.yaml_, or the file given with *--config*.
*placer-agent --check* validates it, and *systemctl reload placer-agent* applies it. There is an
example in _/usr/share/doc/placer-agent/examples_.

# KEYS

; include docs/agent.md /etc/placer-agent.yaml

# SYNTAX

; include docs/configuration.md Syntax

# SEE ALSO

*placerd.yaml*(5), *placer-agent*(8), and the manual in placerd's _/usr/share/doc/placerd_.
