# Tests run on a second build, under AddressSanitizer and UndefinedBehaviorSanitizer and with
# warnings as errors.

SANITIZED := build/asan
SANITIZE := BUILD=$(SANITIZED) CFLAGS='-O1 -g1 -Werror -fno-omit-frame-pointer \
	-fsanitize=address,undefined -fno-sanitize-recover=all'

# For a make within make: on every core, unless the caller has said how many.
NESTED = --no-print-directory $(if $(filter -j%,$(MAKEFLAGS)),,-j$(shell nproc))

.PHONY: sanitized test test-unit test-lab test-cancels lint demo

$(BUILD)/tests/unit: $(call objects,$(call sources,tests/unit tests/fuzz)) $(ARCHIVE)
	@mkdir -p $(@D)
	@$(LINK) $(shell pkg-config --libs check)

$(BUILD)/tests/power-driver: $(call objects,tests/lab/power_driver.c) $(ARCHIVE)
	@mkdir -p $(@D)
	@$(LINK)

$(addprefix $(SANITIZED)/bin/,placerd placer-agent placerctl): \
	$(SANITIZED)/obj/tests/lab/harness/libvirt_leak.o

sanitized:
	@$(MAKE) $(NESTED) $(SANITIZE) all \
		$(addprefix $(SANITIZED)/tests/,unit faults power-driver agent-load)

# The lab often waits, so the other tests run beside it.
test:
	@tests/install-packages build lab test
	@$(MAKE) $(NESTED) test-lab test-unit test-faults

# SUITE=name runs one suite.
test-unit: sanitized
	G_SLICE=always-malloc $(if $(SUITE),CK_RUN_SUITE=$(SUITE)) $(SANITIZED)/tests/unit

# TESTS='a b' runs the tests that have a or b in their names.
test-lab: sanitized
	PLACERD_BIN=$(SANITIZED)/bin tests/lab/run.py $(TESTS)

# CANCELS=n sets how many moves are cancelled.
test-cancels:
	@$(MAKE) $(NESTED) all
	PLACERD_BIN=$(BUILD)/bin tests/lab/cancels.py $(CANCELS)

# FILES='a.c folder' checks only those, and not the layers.
lint:
	@tests/install-packages build test lint
	@$(MAKE) $(NESTED) $(SANITIZE) lint-strictly

.PHONY: lint-strictly
lint-strictly: $(PROTO_SOURCES) $(call objects,$(filter \
		$(if $(FILES),$(FILES) $(addsuffix /%,$(FILES:/=)),%),$(SOURCES) $(call sources,tests)))
	@COMPILE_FLAGS='$(subst ','\'',$(ALL_CPPFLAGS)) -std=c11' tests/lint $(FILES)
	$(if $(FILES),,@echo 'LINT layers'; tests/layers.py $(BUILD)/obj)
	$(if $(FILES),,@echo 'LINT libvirt version'; tests/libvirt_version.py)

# SHOW=recovery shows the death of a host, in place of a live migration.
demo:
	@tests/install-packages build lab
	@$(MAKE) $(NESTED) all
	@PLACERD_BIN=$(BUILD)/bin tests/lab/demo.py $(SHOW) $(DEMO)
