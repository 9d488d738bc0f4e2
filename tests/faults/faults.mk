# The controller under simulated faults; see docs/testing.md.

FAULTS_SANITIZED := G_SLICE=always-malloc ASAN_OPTIONS=abort_on_error=1 \
	UBSAN_OPTIONS=abort_on_error=1 $(SANITIZED)/tests/faults

# Each of these has found a fault that is too rare for the first 400 seeds.
RARE_RECOVERY_SEEDS := 1162 6129 7355 8122 43457 51518 51635 70954 112516 144855 194722 \
	285434 429124 571038
RARE_STORAGE_SEEDS := 1058 1726

.PHONY: test-faults test-faults-long

$(BUILD)/tests/faults: $(call objects,$(call sources,tests/faults)) $(ARCHIVE)
	@mkdir -p $(@D)
	@$(LINK)

test-faults: sanitized
	$(FAULTS_SANITIZED) --seeds 400
	$(FAULTS_SANITIZED) --sweep
	$(FAULTS_SANITIZED) --recovery --seeds 400
	$(FAULTS_SANITIZED) --recovery --sweep
	$(FAULTS_SANITIZED) --storage --seeds 300
	$(FAULTS_SANITIZED) --storage --sweep
	$(FAULTS_SANITIZED) --storage --recovery --seed 300 --seeds 50
	$(FAULTS_SANITIZED) --orders --storage --seeds 50
	$(FAULTS_SANITIZED) --orders --seed 250 --seeds 50
	$(FAULTS_SANITIZED) --orders --recovery --seeds 200
	printf '%s\n' $(RARE_STORAGE_SEEDS) | xargs -n 1 env $(FAULTS_SANITIZED) --storage --seed
	printf '%s\n' $(RARE_RECOVERY_SEEDS) | xargs -n 1 env $(FAULTS_SANITIZED) --recovery --seed
	$(FAULTS_SANITIZED) --recovery --seeds 60 --without-fence | grep -c '\[two copies\]'
	$(FAULTS_SANITIZED) --recovery --seeds 60 --without-hook | grep -c '\[two copies\]'

test-faults-long: $(BUILD)/tests/faults
	$< --seeds 100000 --counts
	$< --seeds 100 --sweep
	$< --recovery --seeds 1000000 --counts
	$< --recovery --seeds 100 --sweep
	$< --storage --seeds 100000 --counts
	$< --storage --recovery --seeds 100000
	$< --storage --seeds 100 --sweep
	$< --orders --seeds 100000 --counts
	$< --orders --storage --recovery --seeds 100000
