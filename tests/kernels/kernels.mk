# The end-to-end tests on Debian's kernels, in QEMU. See docs/kernels.md.

KERNELS ?= 6.1 6.12
KERNEL_TESTS ?= tests/kernels/quick.bats $(wildcard tests/e2e/*.bats)
KERNEL_FOLDERS = $(addprefix $(BUILD)/kernels/,$(KERNELS))

$(BUILD)/kernels/%/vmlinuz: tests/kernels/fetch
	tests/kernels/fetch $* $(@D)

$(TARGETS)/probe-self: tests/kernels/probe-self.c $(C_SHARED) | $(TARGETS)
	gcc -no-pie $(BUILD_C_TARGET)

targets: $(TARGETS)/probe-self

# It compares what the decoder would probe with what the target `forms` runs.
$(BUILD)/tests/unit/x86/forms_test: $(BUILD)/tests/targets/c/forms.o
$(BUILD)/tests/targets/c/forms.o: $(C_DIR)/forms.S $(C_DIR)/function.inc
	@mkdir -p $(@D)
	$(CC) -c -o $@ $<

.PHONY: test-kernels test-kernels-quick
test-kernels-quick: KERNEL_TESTS = tests/kernels/quick.bats
test-kernels test-kernels-quick: deps
	@$(MAKE) $(SUBMAKE_FLAGS) all targets $(KERNEL_FOLDERS:=/vmlinuz)
	@tests/kernels/run '$(KERNEL_FOLDERS)' $(KERNEL_TESTS)
