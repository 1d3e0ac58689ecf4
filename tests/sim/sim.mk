# The policy against a model of a program. See docs/development.md.

SIMULATOR_SOURCES := $(filter-out %/main.c,$(wildcard tests/sim/*.c))

$(BUILD)/tests/sim/%.o: tests/sim/%.c
	@mkdir -p $(@D)
	$(CC) $(LANGUAGE) -Itests $(WARNINGS) $(CFLAGS) -MMD -MP -c -o $@ $<

$(BUILD)/simulate: $(patsubst %.c,$(BUILD)/%.o,tests/sim/main.c $(SIMULATOR_SOURCES) \
		$(call sources_in,base policy))
	$(CC) $(CFLAGS) -o $@ $^ -lm

$(BUILD)/tests/unit/policy/simulation_test: $(SIMULATOR_SOURCES:%.c=$(BUILD)/sanitized/%.o)
$(BUILD)/tests/unit/policy/simulation_test: LIBS += -lm

targets: $(BUILD)/simulate

-include $(wildcard $(BUILD)/tests/sim/*.d)
