# PLANETLAB='folder ...' adds those days of PlanetLab files, and ENTERPRISE=archive the enterprise weeks.

.PHONY: bench bench-auto
bench: bench-auto
bench-auto: all
	@tests/bench/auto.py --build $(BUILD) $(if $(ENTERPRISE),--enterprise '$(ENTERPRISE)') $(PLANETLAB)
