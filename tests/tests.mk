# A unit test tests/unit/FOLDER/NAME_test.c links against FOLDER and the folders that it may use.

LAYERS := base model x86 proc symbols runtime detect probe recording report sampler cli
USES_base :=
USES_model := base
USES_x86 := base
USES_proc := base
USES_symbols := base model
USES_runtime := base model x86 symbols
USES_detect := base model x86
USES_probe := base model x86 proc
USES_recording := base model
USES_report := base model
USES_sampler := base model x86 proc symbols runtime detect probe
USES_cli := $(USES_sampler) sampler recording report

UNIT_TESTS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/unit/*/*_test.c))
sanitized = $(patsubst %.c,$(BUILD)/sanitized/%.o,$(filter-out user/cli/main.c, \
	$(wildcard $(foreach layer,$(1) $(USES_$(1)),user/$(layer)/*.c))))

$(BUILD)/sanitized/%.o: %.c
	@mkdir -p $(@D)
	$(CC) $(LANGUAGE) -Itests $(WARNINGS) $(SANITIZE) -MMD -MP -c -o $@ $<

define unit_test_rule
$(BUILD)/tests/unit/$(1)/%_test: $(BUILD)/sanitized/tests/unit/$(1)/%_test.o $(call sanitized,$(1))
	@mkdir -p $$(@D)
	$(CC) $(SANITIZE) -o $$@ $$^ $(LIBS) -lcmocka
endef
$(foreach layer,$(LAYERS),$(eval $(call unit_test_rule,$(layer))))

-include $(wildcard $(BUILD)/sanitized/user/*/*.d $(BUILD)/sanitized/tests/unit/*/*.d)

include tests/targets.mk
