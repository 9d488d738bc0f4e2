# Other platforms than the one that make runs on. This takes root, and is not part of `make test`.

DEBIAN13_ROOT ?= /var/cache/placerd-debian13
GOALS ?= test
MODULAR ?= /opt/libvirt

.PHONY: test-debian13

# GOALS='demo SHOW=recovery' is what to make there. MODULAR= runs the lab on libvirtd.
test-debian13:
	@tests/install-packages containers
	@mkdir -p build
	$(AS_ROOT) tests/platforms/in-debian13 $(DEBIAN13_ROOT) env LAB_MODULAR=$(MODULAR) make $(GOALS)
