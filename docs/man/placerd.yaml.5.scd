placerd.yaml(5) "placerd"

# NAME

placerd.yaml - configuration of placerd

# DESCRIPTION

*placerd*(8) reads _/etc/placerd.yaml_, or the file given with *--config*. *placerd --check*
validates it, and *systemctl reload placerd* applies it. There is an example in
_/usr/share/doc/placerd/examples_.

A dot in a key below means nesting: *power.enabled* is written as *power: {enabled: true}*.

; include docs/configuration.md

# SEE ALSO

*placerctl*(1), *placer-agent.yaml*(5), *placerd*(8), and the manual in _/usr/share/doc/placerd_.
