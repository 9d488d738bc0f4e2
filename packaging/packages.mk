# A release tarball, and packages. All are left in $(BUILD).

RELEASE := placerd-$(VERSION)
TARBALL := $(BUILD)/$(RELEASE).tar.gz
DEB_TREE := $(BUILD)/deb/$(RELEASE)

.PHONY: dist deb rpm

dist:
	@mkdir -p $(BUILD)
	git archive --prefix=$(RELEASE)/ --output=$(TARBALL) HEAD

# From a copy of the working tree, with packaging/debian where dpkg expects it. Variables given to
# this make are kept from the one that builds the package.
deb:
	@tests/install-packages build deb
	rm -rf $(BUILD)/deb $(BUILD)/placer*.deb
	mkdir -p $(DEB_TREE)
	cp -a $(filter-out build $(BUILD),$(wildcard *)) packaging/debian $(DEB_TREE)
	cd $(DEB_TREE) && env -u MAKEFLAGS -u BUILD dpkg-buildpackage --build=binary --no-sign
	cp $(foreach name,placerd placer-agent,$(BUILD)/deb/$(name)_$(VERSION)_*.deb) $(BUILD)

# RPMFLAGS=--nodeps builds where the libraries did not come from RPMs.
rpm: dist
	env -u MAKEFLAGS -u BUILD rpmbuild -tb --define '_topdir $(abspath $(BUILD))/rpm' \
		--define '_rpmdir $(abspath $(BUILD))' --define '_build_name_fmt %%{NVRA}.rpm' \
		$(RPMFLAGS) $(TARBALL)
