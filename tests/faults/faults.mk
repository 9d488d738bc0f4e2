# The controller under simulated faults; see docs/testing.md.

FAULTS_OBJECTS := $(call objects,$(call sources,tests/faults))
FAULTS_SANITIZED := G_SLICE=always-malloc ASAN_OPTIONS=abort_on_error=1 \
	UBSAN_OPTIONS=abort_on_error=1 $(SANITIZED)/tests/faults

.PHONY: test-faults test-faults-long

$(BUILD)/tests/faults: $(FAULTS_OBJECTS) $(ARCHIVE)
	@mkdir -p $(@D)
	@$(LINK)

test: test-faults
lint-strictly: $(if $(FILES),$(if $(filter tests/faults%,$(FILES)),$(FAULTS_OBJECTS)),$(FAULTS_OBJECTS))

test-faults:
	@tests/install-packages build
	@$(MAKE) $(NESTED) $(SANITIZE) $(SANITIZED)/tests/faults
	$(FAULTS_SANITIZED) --seeds 400
	$(FAULTS_SANITIZED) --sweep

test-faults-long: $(BUILD)/tests/faults
	$< --seeds 100000 --counts
	$< --seeds 100 --sweep
