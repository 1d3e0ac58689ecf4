# `make` builds the programs in build/ and installs nothing. `make help` lists the other targets.

CLANG ?= clang
BPFTOOL ?= $(firstword $(shell command -v bpftool) /usr/sbin/bpftool)
CFLAGS ?= -O2 -g
BUILD ?= build
# CI sets -Werror. A user's compiler may be newer than the code, and a new warning must not stop it.
WERROR ?=

WARNINGS := -Wall -Wextra $(WERROR) -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wformat=2
LANGUAGE := -std=gnu17 -D_GNU_SOURCE -pthread -Iuser -Iinclude -isystem $(BUILD)/bpf
BPF_FLAGS := -target bpf -mcpu=v3 -O2 -g -Wall -Wextra $(WERROR) -D__TARGET_ARCH_x86 -Iinclude \
	-idirafter /usr/include/$(shell $(CC) -print-multiarch)
SANITIZE := -O1 -g -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer
LIBS := -lbpf -ldw -lelf -liberty -lz -lZydis -ljansson -pthread

# The C files in some folders of user/, and in theirs.
sources_in = $(wildcard $(foreach folder,$(1),user/$(folder)/*.c user/$(folder)/*/*.c))
SOURCES := $(filter-out user/agent/%,$(call sources_in,*))
OBJECTS := $(SOURCES:%.c=$(BUILD)/%.o)
SKELETON := $(BUILD)/bpf/racewatch.skel.h

.DELETE_ON_ERROR:
.SECONDARY:
.PHONY: all help deps demo clean

all: $(BUILD)/racewatch

help:
	@echo 'make               build $(BUILD)/racewatch and $(BUILD)/racewatch-agent'
	@echo 'make deps          install the packages that building and testing need (Debian 12)'
	@echo 'make demo          attach to a small racy server and show the report'
	@echo 'make install       install under DESTDIR and PREFIX (default /usr/local)'
	@echo 'make uninstall     remove what make install put there'
	@echo 'make deb           build $(BUILD)/racewatch_VERSION_amd64.deb'
	@echo 'make static        build $(BUILD)/static/racewatch, which needs no library'
	@echo 'make test          run the unit tests, then the end-to-end tests (needs root)'
	@echo 'make test-quick    run the unit tests that need no root'
	@echo 'make test-kernels  run the end-to-end tests on stock kernels, in QEMU; or test-kernels-quick'
	@echo 'make lint          run clang-format, clang-tidy, shellcheck and go vet'
	@echo 'make bench         measure detection times and overhead; also bench-footprint, bench-recall'
	@echo 'make fuzz          run each fuzzer for FUZZ_SECONDS (default 600); make fuzz-NAME runs one'
	@echo 'make clean         remove $(BUILD)/'

$(BUILD)/racewatch: $(OBJECTS)
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LIBS)

$(BUILD)/user/%.o: user/%.c
	@mkdir -p $(@D)
	$(CC) $(LANGUAGE) $(WARNINGS) $(CPPFLAGS) $(CFLAGS) -MMD -MP -c -o $@ $<

$(BUILD)/bpf/racewatch.bpf.o: bpf/racewatch.bpf.c
	@mkdir -p $(@D)
	$(CLANG) $(BPF_FLAGS) -MMD -MP -c -o $@ $<

$(SKELETON): $(BUILD)/bpf/racewatch.bpf.o
	$(BPFTOOL) gen skeleton $< name racewatch_bpf > $@

$(BUILD)/user/probe/programs.o $(BUILD)/sanitized/user/probe/programs.o: $(SKELETON)

deps:
	@scripts/deps

clean:
	rm -rf $(BUILD)

include $(wildcard user/*/*.mk packaging/*.mk) tests/tests.mk

-include $(OBJECTS:.o=.d) $(BUILD)/bpf/racewatch.bpf.d
