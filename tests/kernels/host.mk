# For host.bats: its source is where any user may read it, as the checkout need not be.
$(TARGETS)/counter-installed: C_OPTIONS := -fdebug-prefix-map=$(CURDIR)=/usr/local/src
$(TARGETS)/counter-installed: $(C_DIR)/counter.c $(C_SHARED) | $(TARGETS)
	gcc $(BUILD_C_TARGET)

targets: $(TARGETS)/counter-installed
