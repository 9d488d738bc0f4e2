# PLANETLAB='folder ...' adds those days of PlanetLab files.

.PHONY: bench bench-auto
bench: bench-auto
bench-auto: all
	@tests/bench/auto.py --build $(BUILD) $(PLANETLAB)
