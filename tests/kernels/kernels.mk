# The end-to-end tests on Debian's kernels, in QEMU. See docs/kernels.md.

KERNELS ?= 6.1 6.12 7
KERNEL_TESTS ?= tests/kernels/quick.bats tests/kernels/caddy.bats $(wildcard tests/e2e/*.bats)
KERNEL_FOLDERS = $(addprefix $(BUILD)/kernels/,$(KERNELS))
EMULATOR := $(BUILD)/kernels/qemu/qemu $(BUILD)/kernels/one-debug-trap.so

$(BUILD)/kernels/%/vmlinuz: | $(EMULATOR)
	tests/kernels/fetch $* $(@D)

$(BUILD)/kernels/qemu/qemu:
	tests/kernels/fetch qemu $(@D)

$(BUILD)/kernels/one-debug-trap.so: tests/kernels/one-debug-trap.c
	@mkdir -p $(@D)
	$(CC) -std=gnu17 $(WARNINGS) -O2 -shared -fPIC -o $@ $<

$(TARGETS)/probe-self: tests/kernels/probe-self.c tests/kernels/uprobe-self.h $(C_SHARED) | $(TARGETS)
	gcc -no-pie $(BUILD_C_TARGET)

$(TARGETS)/probe-loads: tests/kernels/probe-loads.c tests/kernels/uprobe-self.h \
		$(BUILD)/user/x86/decode.o $(C_SHARED) | $(TARGETS)
	$(CC) -std=gnu17 -D_GNU_SOURCE -Iuser -Iinclude $(WARNINGS) $(CFLAGS) -o $@ $(filter %.c %.o,$^) -lZydis

targets: $(TARGETS)/probe-loads $(TARGETS)/probe-self $(TARGETS)/own-counters

# It compares what the decoder would probe with what the target `forms` runs.
$(BUILD)/tests/unit/x86/forms_test: $(BUILD)/tests/targets/c/forms.o
$(BUILD)/tests/targets/c/forms.o: $(C_DIR)/forms.S $(C_DIR)/function.inc
	@mkdir -p $(@D)
	$(CC) -c -o $@ $<

.PHONY: guests test-kernels test-kernels-quick test-kernels-soak
guests: deps
	@$(MAKE) $(SUBMAKE_FLAGS) all targets $(EMULATOR) $(KERNEL_FOLDERS:=/vmlinuz)

test-kernels-quick: KERNEL_TESTS = tests/kernels/quick.bats
test-kernels test-kernels-quick: guests
	@KERNEL=$(firstword $(KERNEL_FOLDERS)) bats tests/kernels/harness.bats
	@tests/kernels/run '$(KERNEL_FOLDERS)' $(KERNEL_TESTS)
	@tests/kernels/run '$(firstword $(KERNEL_FOLDERS))' tests/kernels/host.bats

test-kernels-soak: KERNELS = 7
test-kernels-soak: guests
	@for kernel in $(KERNEL_FOLDERS); do \
		GUEST_SECONDS=2400 tests/kernels/boot $$kernel tests/kernels/soak 1800 || exit; done
