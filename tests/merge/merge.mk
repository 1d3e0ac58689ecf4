# The tools of tests/e2e/merge.bats and scripts/bench-merge.

MERGE_TOOLS := $(TARGETS)/make-fleet $(TARGETS)/measure

$(MERGE_TOOLS): $(TARGETS)/%: tests/merge/%.c \
		$(filter $(addprefix $(BUILD)/user/,base/% model/% recording/%),$(OBJECTS))
	@mkdir -p $(@D)
	$(CC) $(LANGUAGE) $(WARNINGS) $(CFLAGS) -o $@ $^ -lz -ljansson

targets: $(MERGE_TOOLS)

.PHONY: bench-merge
bench-merge: all $(MERGE_TOOLS)
	@scripts/bench-merge
