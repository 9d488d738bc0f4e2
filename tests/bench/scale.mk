$(BUILD)/tests/agent-load: $(call objects,tests/bench/agent_load.c) $(ARCHIVE)
$(BUILD)/tests/month: $(call objects,tests/bench/month.c) $(ARCHIVE)
$(BUILD)/tests/agent-load $(BUILD)/tests/month:
	@mkdir -p $(@D)
	@$(LINK)

# SCALE='--hosts 1000 --window 300' passes options; see tests/bench/scale.py --help.
.PHONY: bench bench-scale
bench: bench-scale
bench-scale:
	@tests/install-packages build lab
	@$(MAKE) $(NESTED) all $(BUILD)/tests/agent-load $(BUILD)/tests/month
	@PLACERD_BIN=$(BUILD)/bin tests/bench/scale.py $(SCALE)
