# Tests run on a second build, under AddressSanitizer and UndefinedBehaviorSanitizer.

SANITIZED := build/asan
SANITIZE := BUILD=$(SANITIZED) \
	CFLAGS='-O1 -g -fno-omit-frame-pointer -fsanitize=address,undefined -fno-sanitize-recover=all'

.PHONY: sanitized test-unit

$(BUILD)/tests/unit: $(call objects,$(call sources,tests/unit)) $(ARCHIVE)
	@mkdir -p $(@D)
	@$(LINK) $(shell pkg-config --libs check)

sanitized:
	@$(MAKE) --no-print-directory $(SANITIZE) all $(SANITIZED)/tests/unit

# SUITE=name runs one suite.
test-unit: sanitized
	G_SLICE=always-malloc $(if $(SUITE),CK_RUN_SUITE=$(SUITE)) $(SANITIZED)/tests/unit
