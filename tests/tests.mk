# Tests run on a second build, under AddressSanitizer and UndefinedBehaviorSanitizer.

SANITIZED := build/asan
SANITIZE := BUILD=$(SANITIZED) \
	CFLAGS='-O1 -g -fno-omit-frame-pointer -fsanitize=address,undefined -fno-sanitize-recover=all'
STRICT := build/strict

# For a make within make: on every core, unless the caller has said how many.
NESTED = --no-print-directory $(if $(filter -j%,$(MAKEFLAGS)),,-j$(shell nproc))

.PHONY: sanitized test test-unit test-lab lint demo

$(BUILD)/tests/unit: $(call objects,$(call sources,tests/unit tests/fuzz)) $(ARCHIVE)
	@mkdir -p $(@D)
	@$(LINK) $(shell pkg-config --libs check)

$(BUILD)/tests/power-driver: $(call objects,tests/lab/power_driver.c) $(ARCHIVE)
	@mkdir -p $(@D)
	@$(LINK)

sanitized:
	@$(MAKE) $(NESTED) $(SANITIZE) all $(SANITIZED)/tests/unit

# One after the other, because the lab's busy guests need the processor.
test:
	@tests/install-packages build lab test
	@$(MAKE) $(NESTED) test-unit
	@$(MAKE) $(NESTED) test-lab

# SUITE=name runs one suite.
test-unit: sanitized
	G_SLICE=always-malloc $(if $(SUITE),CK_RUN_SUITE=$(SUITE)) $(SANITIZED)/tests/unit

# TESTS='a b' runs the tests that have a or b in their names.
test-lab:
	@$(MAKE) $(NESTED) $(SANITIZE) all $(SANITIZED)/tests/power-driver $(SANITIZED)/tests/agent-load
	PLACERD_BIN=$(SANITIZED)/bin tests/lab/run.py $(TESTS)

# FILES='a.c folder' checks only those.
lint:
	@tests/install-packages build test lint
	@$(MAKE) $(NESTED) BUILD=$(STRICT) CFLAGS='-O2 -Werror' lint-strictly

.PHONY: lint-strictly
lint-strictly: $(PROTO_SOURCES) $(if $(FILES),\
		$(call objects,$(filter $(FILES) $(addsuffix /%,$(FILES:/=)),$(SOURCES) $(call sources,tests/unit))),\
		all $(BUILD)/tests/unit $(BUILD)/tests/power-driver)
	@COMPILE_FLAGS='$(subst ','\'',$(ALL_CPPFLAGS)) -std=c11' tests/lint $(FILES)

demo:
	@tests/install-packages build lab
	@$(MAKE) $(NESTED) all
	@PLACERD_BIN=$(BUILD)/bin tests/lab/demo.py $(DEMO)
