$(BUILD)/tests/agent-load: $(call objects,tests/bench/agent_load.c) $(ARCHIVE)
	@mkdir -p $(@D)
	@$(LINK)
