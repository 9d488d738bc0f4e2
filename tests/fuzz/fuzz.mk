# FUZZ='trace cluster' chooses targets, and FUZZ_SECONDS how long each runs. The corpus grows under
# build/fuzz/corpus, and an input that fails is left in build/fuzz.

FUZZED := build/fuzz
FUZZ ?= $(notdir $(wildcard tests/fuzz/inputs/*))
FUZZ_SECONDS ?= 180
FUZZ_CFLAGS := -O1 -g -fno-omit-frame-pointer -fno-sanitize-recover=all \
	-fsanitize=fuzzer-no-link,address,undefined

.PHONY: fuzz

$(BUILD)/tests/fuzzer: $(call objects,$(call sources,tests/fuzz) tests/unit/daemon_site.c) $(ARCHIVE)
	@mkdir -p $(@D)
	@$(LINK) -fsanitize=fuzzer

fuzz:
	@tests/install-packages build test fuzz
	@$(MAKE) $(NESTED) BUILD=$(FUZZED) CC=clang CFLAGS='$(FUZZ_CFLAGS)' $(FUZZED)/tests/fuzzer
	@set -e; for target in $(FUZZ); do \
		echo "FUZZ $$target"; \
		mkdir -p $(FUZZED)/corpus/$$target; \
		FUZZ_TARGET=$$target G_SLICE=always-malloc G_DEBUG=fatal-criticals $(FUZZED)/tests/fuzzer \
			-max_total_time=$(FUZZ_SECONDS) -max_len=8192 -timeout=20 -verbosity=0 -print_funcs=0 \
			-print_final_stats=1 -dict=tests/fuzz/words.dict -artifact_prefix=$(FUZZED)/$$target- \
			$(FUZZED)/corpus/$$target tests/fuzz/inputs/$$target; \
	done
