# The packages and `make install`, tried in a booted container. This takes root, and is not part of
# `make test`.

PACKAGE_ROOT ?= /var/cache/placerd-test-root
AS_ROOT = $(if $(filter 0,$(shell id -u)),,sudo)
STAGED := $(BUILD)/staged
PREVIOUS := $(BUILD)/previous
PREVIOUS_COMMIT := 28da9cc

.PHONY: test-package staged

# What `make install` leaves when it is run in a release tarball that is then deleted.
staged: dist
	@tests/install-packages build
	rm -rf $(STAGED)
	mkdir -p $(STAGED)
	tar -xf $(TARBALL) -C $(STAGED)
	$(MAKE) $(NESTED) -C $(STAGED)/$(RELEASE) install BUILD=build DESTDIR=$(abspath $(STAGED))
	rm -rf $(STAGED)/$(RELEASE)

# The packages of 0.1.0, to upgrade from.
$(PREVIOUS):
	rm -rf $@.source
	git archive --prefix=$@.source/ $(PREVIOUS_COMMIT) | tar -xP
	$(MAKE) $(NESTED) -C $@.source deb BUILD=build
	install -D -m 644 -t $@ $@.source/build/*.deb
	rm -rf $@.source

# TESTS='a b' runs the tests that have a or b in their names.
test-package:
	@tests/install-packages build deb containers test-package
	@$(MAKE) $(NESTED) deb staged rpm $(PREVIOUS) RPMFLAGS=--nodeps
	lintian --fail-on error,warning $(BUILD)/placer*.deb
	rpmlint --strict --rpmlintrc packaging/rpm/placerd.rpmlintrc packaging/rpm/placerd.spec \
		$(BUILD)/placer*-$(VERSION)-*.rpm
	$(AS_ROOT) tests/package/make-root $(PACKAGE_ROOT) $(BUILD)/placer*.deb
	$(AS_ROOT) env PYTHONPATH=tests/lab PACKAGE_ROOT=$(PACKAGE_ROOT) BUILD=$(BUILD) \
		python3 -B -m unittest discover --verbose --buffer -s tests/package $(addprefix -k ,$(TESTS))
