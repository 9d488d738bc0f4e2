# SEEDS=20 sets how many seeds. ALSO=auto,... runs more policies beside each paper's own.
# PLANETLAB=DIR gives pf's containers a day of PlanetLab load. PAPERS='pf balance' runs only those.

.PHONY: papers
papers: all
	@tests/scenarios/papers.py --placerctl $(BUILD)/bin/placerctl $(if $(SEEDS),--seeds $(SEEDS)) \
		$(if $(ALSO),--also $(ALSO)) $(if $(PLANETLAB),--planetlab '$(PLANETLAB)') $(PAPERS)
