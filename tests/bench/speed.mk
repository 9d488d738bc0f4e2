# SPEED=large, SPEED=capacity or SPEED=hbal runs only that.

$(BUILD)/tests/plan-time: $(call objects,tests/bench/plan_time.c) $(ARCHIVE)
	@mkdir -p $(@D)
	@$(LINK)

.PHONY: bench bench-speed
bench: bench-speed
bench-speed: all $(BUILD)/tests/plan-time
	@tests/install-packages bench
	@tests/bench/speed.py --build $(BUILD) $(SPEED)
