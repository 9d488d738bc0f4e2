# `make install`, which the packages use too. It writes no configuration file.

PREFIX ?= /usr/local
BINDIR ?= $(PREFIX)/bin
SBINDIR ?= $(PREFIX)/sbin
DATADIR ?= $(PREFIX)/share
DOCDIR ?= $(DATADIR)/doc
MANDIR ?= $(DATADIR)/man
UNITDIR ?= $(PREFIX)/lib/systemd/system
HOOKDIR ?= /etc/libvirt/hooks/qemu.d

# systemd before 251 fails a service whose LoadCredential= names a folder.
UNIT_EDITS = $(shell pkg-config --atleast-version=251 libsystemd || \
	echo "-e '/becomes the credential/,/^SetCredential=/d'")

MAN_PAGES := $(patsubst docs/%.scd,$(BUILD)/%,$(wildcard docs/man/*.scd))

.PHONY: man install install-daemon install-agent

man: $(MAN_PAGES)

$(BUILD)/man/placerctl.1: $(BUILD)/bin/placerctl
$(BUILD)/man/%: docs/man/%.scd docs/man/expand.py $(wildcard docs/*.md)
	@mkdir -p $(@D)
	PATH="$(abspath $(BUILD))/bin:$$PATH" docs/man/expand.py $< >$@.scd
	scdoc <$@.scd >$@

# $(call put,MODE,FILES,FOLDER)
put = install -D -m $(1) -t "$(DESTDIR)$(3)" $(2)

# The files that both the daemon and the agent install.
define install_service
$(call put,755,$(BUILD)/bin/$(1),$(SBINDIR))
$(call put,644,$(BUILD)/man/$(1).8,$(MANDIR)/man8)
$(call put,644,$(BUILD)/man/$(1).yaml.5,$(MANDIR)/man5)
$(call put,644,etc/$(1).yaml,$(DOCDIR)/$(1)/examples)
install -D -m 644 systemd/$(1).sysusers "$(DESTDIR)$(PREFIX)/lib/sysusers.d/$(1).conf"
install -D -m 644 systemd/$(1).tmpfiles "$(DESTDIR)$(PREFIX)/lib/tmpfiles.d/$(1).conf"
sed -e 's|=/usr/sbin/$(1)|="$(SBINDIR)/$(1)"|' $(UNIT_EDITS) systemd/$(1).service | \
	install -D -m 644 /dev/stdin "$(DESTDIR)$(UNITDIR)/$(1).service"
endef

install: install-daemon install-agent

# Earlier releases put a part of placerctl in libexec, which an upgrade removes.
install-daemon: $(PROGRAMS) man
	$(call install_service,placerd)
	$(call put,755,$(BUILD)/bin/placerctl,$(BINDIR))
	rm -f "$(DESTDIR)$(abspath $(BINDIR)/../libexec/placerd/placerctl)"
	$(call put,644,$(BUILD)/man/placerctl.1,$(MANDIR)/man1)
	$(call put,644,packaging/completion/placerctl,$(DATADIR)/bash-completion/completions)
	$(call put,644,$(wildcard etc/monitoring/*),$(DATADIR)/placerd)
	$(call put,644,README.md CHANGELOG.md,$(DOCDIR)/placerd)
	$(call put,644,$(wildcard docs/*.*),$(DOCDIR)/placerd/docs)

install-agent: $(PROGRAMS) $(HOOK) man
	$(call install_service,placer-agent)
	$(call put,755,$(HOOK),$(HOOKDIR))
