# The programs that the end-to-end tests attach to. `make targets` builds them all.

TARGETS := $(BUILD)/targets

# --- Go: every variant is built by the system's Go and, as current-NAME, by a current one.

GO ?= go
GO_CURRENT ?= $(abspath $(BUILD))/go-current/bin/go
export GO_CURRENT

GO_SOURCES := $(wildcard tests/targets/go/*.go) tests/targets/go/go.mod
GO_VARIANTS := shapes shapes-stripped shapes-pie shapes-cgo
GO_TARGETS := $(addprefix $(TARGETS)/,$(GO_VARIANTS) shapes-large)
CURRENT_GO_TARGETS := $(addprefix $(TARGETS)/current-,$(GO_VARIANTS) shapes-cover)

GO_ENV := CGO_ENABLED=0
GO_OPTIONS :=
$(CURRENT_GO_TARGETS): override GO = $(GO_CURRENT)
%shapes-stripped: GO_OPTIONS := -ldflags='-s -w'
%shapes-pie: GO_OPTIONS := -buildmode=pie
%shapes-cover: GO_OPTIONS := -cover
%shapes-cgo: GO_OPTIONS := -tags withcgo -ldflags=-linkmode=external
%shapes-cgo: GO_ENV := CGO_ENABLED=1 CC=gcc
%shapes-large: GO_OPTIONS := -tags large,filler -overlay $(abspath $(TARGETS))/filler.json

# Go leaves an output that is up to date untouched, and make would ask again.
$(GO_TARGETS) $(CURRENT_GO_TARGETS): $(GO_SOURCES) | $(TARGETS)
	cd tests/targets/go && GOTOOLCHAIN=local $(GO_ENV) \
		$(GO) build -buildvcs=false $(GO_OPTIONS) -o $(abspath $@) .
	@touch $@

# An overlay adds the generated file to the package without writing to the source tree.
$(TARGETS)/shapes-large: $(TARGETS)/filler.json
$(TARGETS)/filler.json: tests/targets/go/filler.awk | $(TARGETS)
	awk -f $< > $(TARGETS)/filler.go
	echo '{"Replace": {"filler.go": "$(abspath $(TARGETS))/filler.go"}}' > $@

$(TARGETS)/demo-server: tests/targets/demo/server.go | $(TARGETS)
	$(GO_ENV) $(GO) build -o $@ $<
	@touch $@

# --- C: NAME is built by gcc from NAME.c, and NAME.S if there is one.

C_DIR := tests/targets/c
C_SHARED := $(addprefix $(C_DIR)/,target.h actors.h function.inc) \
	$(addprefix user/base/,clock.h units.h util.h)
C_TARGETS := $(addprefix $(TARGETS)/, \
	$(foreach name,counter memset quiet,$(name) $(name)-stripped $(name)-clang $(name)-clang-stripped) \
	memset-cover counter-static heap heap-clang suppressed frame writers writers-stripped \
	churn convoy peek relock relock-clang queued plugin forms rseq rseq-undeclared rseq-unmarked forker turns-hot waiters signals selfcheck sleeper32 \
	take-debug-registers text-diff)

C_OPTIONS :=
BUILD_C_TARGET = -std=gnu17 -D_GNU_SOURCE -pthread -Iuser $(WARNINGS) -O2 -g \
	-o $@ $(filter %.c %.S,$^) $(C_OPTIONS)

$(TARGETS)/forms $(TARGETS)/rseq $(TARGETS)/selfcheck: $(TARGETS)/%: $(C_DIR)/%.S
$(TARGETS)/frame $(TARGETS)/writers: $(C_DIR)/steps.h
$(TARGETS)/plugin: $(TARGETS)/libplugin.so
$(TARGETS)/text-diff: C_OPTIONS := -ldw

$(TARGETS)/%: $(C_DIR)/%.c $(C_SHARED) | $(TARGETS)
	gcc $(BUILD_C_TARGET)

$(TARGETS)/%-clang: $(C_DIR)/%.c $(C_SHARED) | $(TARGETS)
	$(CLANG) $(BUILD_C_TARGET)

$(filter %-stripped,$(C_TARGETS)): %-stripped: %
	strip -o $@ $<

$(TARGETS)/memset-cover: C_OPTIONS := --coverage -fprofile-update=single
$(TARGETS)/counter-static: C_OPTIONS := -static -s
$(TARGETS)/memset-cover: $(C_DIR)/memset.c
$(TARGETS)/counter-static: $(C_DIR)/counter.c
$(TARGETS)/memset-cover $(TARGETS)/counter-static: $(C_SHARED) | $(TARGETS)
	gcc $(BUILD_C_TARGET)

$(TARGETS)/libplugin.so: $(C_DIR)/libplugin.c | $(TARGETS)
	gcc -shared -fPIC $(BUILD_C_TARGET)

$(TARGETS)/rseq-undeclared: C_OPTIONS := -DUNDECLARED
$(TARGETS)/rseq-unmarked: C_OPTIONS := -DUNMARKED
$(TARGETS)/rseq-%: $(C_DIR)/rseq.c $(C_DIR)/rseq.S $(C_SHARED) | $(TARGETS)
	gcc $(BUILD_C_TARGET)

$(TARGETS)/sleeper32: $(C_DIR)/sleeper32.S | $(TARGETS)
	gcc -m32 -static -nostdlib -o $@ $<

# --- The same shapes from each compiler: C++ as cpp-NAME, and Rust as rust-shapes.

CLANGXX ?= clang++
RUSTC ?= rustc
LANGUAGE_TARGETS := $(addprefix $(TARGETS)/,rust-shapes \
	$(foreach name,done invented cpp-shapes cpp-quiet,$(name) $(name)-clang))
STRIPPED_LANGUAGE_TARGETS := $(addprefix $(TARGETS)/, \
	$(addsuffix -stripped,cpp-quiet cpp-quiet-clang rust-shapes))
BUILD_CPP_TARGET = -std=c++17 -pthread -Wall -Wextra $(WERROR) -O2 -g -o $@ $<

targets: $(LANGUAGE_TARGETS) $(STRIPPED_LANGUAGE_TARGETS)

$(TARGETS)/invented: C_OPTIONS := -Wno-maybe-uninitialized

$(TARGETS)/cpp-%: tests/targets/cpp/%.cc tests/targets/cpp/target.hh | $(TARGETS)
	g++ $(BUILD_CPP_TARGET)

$(TARGETS)/cpp-%-clang: tests/targets/cpp/%.cc tests/targets/cpp/target.hh | $(TARGETS)
	$(CLANGXX) $(BUILD_CPP_TARGET)

$(TARGETS)/rust-shapes: tests/targets/rust/shapes.rs | $(TARGETS)
	MAKEFLAGS= $(RUSTC) --edition 2021 -C opt-level=2 -g -o $@ $<

$(STRIPPED_LANGUAGE_TARGETS): %-stripped: %
	strip -o $@ $<

# --- Writes that a library makes, called in each way.

LIBRARY_TARGETS := $(addprefix $(TARGETS)/,library library-clang library-got blocks \
	unprobed unprobed-clang unprobed-dwarf4 \
	cpp-library cpp-library-clang cpp-library-libc++)
targets: $(LIBRARY_TARGETS)

$(TARGETS)/library-got: C_OPTIONS := -fno-plt -D_FORTIFY_SOURCE=2
$(TARGETS)/library-got: $(C_DIR)/library.c $(C_SHARED) | $(TARGETS)
	gcc $(BUILD_C_TARGET)

$(TARGETS)/unprobed-dwarf4: C_OPTIONS := -gdwarf-4
$(TARGETS)/unprobed-dwarf4: $(C_DIR)/unprobed.c $(C_SHARED) | $(TARGETS)
	gcc $(BUILD_C_TARGET)

$(TARGETS)/cpp-%-libc++: tests/targets/cpp/%.cc tests/targets/cpp/target.hh | $(TARGETS)
	$(CLANGXX) -stdlib=libc++ $(BUILD_CPP_TARGET)

# --- All of them. Without a current Go, the tests that need one say so.

.PHONY: targets
targets: $(C_TARGETS) $(GO_TARGETS) $(TARGETS)/demo-server \
	$(if $(shell command -v $(GO_CURRENT)),$(CURRENT_GO_TARGETS))

$(TARGETS):
	mkdir -p $@

# --- Stacks that are hard to unwind, and threads that start while racewatch is attached.

STACKS_DIR := tests/targets/stacks
CROSSINGS := $(TARGETS)/crossings $(TARGETS)/crossings-stripped
CURRENT_CROSSINGS := $(TARGETS)/current-crossings $(TARGETS)/current-crossings-stripped

$(TARGETS)/frames: $(STACKS_DIR)/frames.c $(C_SHARED) | $(TARGETS)
	gcc $(BUILD_C_TARGET)

$(TARGETS)/spawn-c++: $(STACKS_DIR)/spawn.cc | $(TARGETS)
	g++ -O2 -g -pthread -o $@ $<

$(TARGETS)/spawn-rust: $(STACKS_DIR)/spawn.rs | $(TARGETS)
	MAKEFLAGS= rustc -O -g -o $@ $<

$(CURRENT_CROSSINGS): override GO = $(GO_CURRENT)
%crossings-stripped: GO_OPTIONS := -ldflags='-s -w'
$(CROSSINGS) $(CURRENT_CROSSINGS): $(wildcard $(STACKS_DIR)/cgo/*) | $(TARGETS)
	cd $(STACKS_DIR)/cgo && GOTOOLCHAIN=local CGO_ENABLED=1 CC=gcc \
		$(GO) build -buildvcs=false $(GO_OPTIONS) -o $(abspath $@) .
	@touch $@

targets: $(TARGETS)/frames $(TARGETS)/spawn-c++ $(TARGETS)/spawn-rust $(CROSSINGS) \
	$(if $(shell command -v $(GO_CURRENT)),$(CURRENT_CROSSINGS))

# --- Debug information whose source is nowhere to be found.

$(TARGETS)/relaxed $(TARGETS)/relaxed-clang: C_OPTIONS := -fdebug-prefix-map=$(CURDIR)=/nonexistent
targets: $(TARGETS)/relaxed $(TARGETS)/relaxed-clang
