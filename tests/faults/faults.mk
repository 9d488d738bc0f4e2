# The controller under simulated faults; see docs/testing.md.

FAULTS_SANITIZED := G_SLICE=always-malloc ASAN_OPTIONS=abort_on_error=1 \
	UBSAN_OPTIONS=abort_on_error=1 $(SANITIZED)/tests/faults

# Each of these leads to a rare coincidence that the first few hundred seeds do not.
RARE_SEEDS := 3397 14817 22511 36690 43196 46907

.PHONY: test-faults test-faults-long

$(BUILD)/tests/faults: $(call objects,$(call sources,tests/faults)) $(ARCHIVE)
	@mkdir -p $(@D)
	@$(LINK)

test-faults: sanitized
	$(FAULTS_SANITIZED) --seeds 400
	$(FAULTS_SANITIZED) --sweep
	for seed in $(RARE_SEEDS); do $(FAULTS_SANITIZED) --seed $$seed || exit; done

test-faults-long: $(BUILD)/tests/faults
	$< --seeds 100000 --counts
	$< --seeds 100 --sweep
