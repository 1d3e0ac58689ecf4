# `make fuzz-NAME` runs tests/fuzz/NAME.c under libFuzzer, and `make fuzz` runs each in turn.
# What a fuzzer learns stays in $(FUZZ)/corpus for the next run.

FUZZ := $(BUILD)/fuzz
FUZZ_SECONDS ?= 600
FUZZERS := image go recording text log

SUPPRESSIONS := $(wildcard user/analysis/suppressions*.c)
FUZZ_SOURCES_image := $(call sources_in,symbols source x86) \
	user/runtime/patching.c user/runtime/references.c
FUZZ_SOURCES_go := $(call sources_in,symbols/go)
FUZZ_SOURCES_recording := $(call sources_in,recording report) $(SUPPRESSIONS)
FUZZ_SOURCES_text := $(call sources_in,symbols source x86) $(SUPPRESSIONS) user/cli/values.c
FUZZ_SOURCES_log := user/recording/sanitizer_log.c $(wildcard user/recording/log_*.c)
FUZZ_SOURCES := tests/fuzz/fuzz.c $(filter-out %/intern.c,$(call sources_in,base model))

$(FUZZ)/image: LIBS += -Wl,--wrap=elf_begin,--wrap=elf_end

$(FUZZ)/objects/%.o: %.c
	@mkdir -p $(@D)
	$(CLANG) $(LANGUAGE) -Itests -Wall $(SANITIZE) -fsanitize=fuzzer-no-link \
		-MMD -MP -c -o $@ $<

define fuzzer_rule
$(FUZZ)/$(1): $(patsubst %.c,$(FUZZ)/objects/%.o,tests/fuzz/$(1).c $(FUZZ_SOURCES_$(1)) $(FUZZ_SOURCES))
	$(CLANG) $(SANITIZE) -fsanitize=fuzzer -o $$@ $$^ $$(LIBS)
endef
$(foreach name,$(FUZZERS),$(eval $(call fuzzer_rule,$(name))))

-include $(wildcard $(FUZZ)/objects/*/*/*.d $(FUZZ)/objects/*/*/*/*.d)

.PHONY: fuzz $(FUZZERS:%=fuzz-%)

fuzz: $(FUZZERS:%=fuzz-%)

$(FUZZERS:%=fuzz-%): fuzz-%: deps
	@$(MAKE) $(SUBMAKE_FLAGS) $(FUZZ)/$*
	@CLANG=$(CLANG) tests/fuzz/make-seeds.bash $* $(FUZZ)/corpus/$*
	$(FUZZ)/$* -max_total_time=$(FUZZ_SECONDS) -timeout=10 -print_final_stats=1 \
		-artifact_prefix=$(FUZZ)/$*- $(FUZZ)/corpus/$*
