# A unit test tests/unit/FOLDER/NAME_test.c links against FOLDER and the folders that it may use.

LAYERS := base model x86 proc watchdog symbols source runtime policy program probe tree \
	analysis recording report sampler agent cli
USES_base :=
USES_model := base
USES_x86 := base
USES_proc := base
USES_watchdog := base proc
USES_symbols := base model
USES_source := base model symbols
USES_runtime := base model x86 symbols
USES_policy := base model
USES_program := $(USES_runtime) runtime proc policy
USES_probe := base model x86 proc watchdog policy
USES_tree := $(USES_probe) probe
USES_analysis := $(USES_program) program source watchdog probe
USES_recording := base model
USES_report := base model
USES_sampler := $(USES_analysis) analysis
USES_agent := base model proc recording report
USES_cli := $(USES_sampler) sampler tree recording report

UNIT_TESTS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/unit/*/*_test.c))
sanitized = $(patsubst %.c,$(BUILD)/sanitized/%.o,\
	$(filter-out %/main.c,$(call sources_in,$(1) $(USES_$(1)))))

$(BUILD)/sanitized/%.o: %.c
	@mkdir -p $(@D)
	$(CC) $(LANGUAGE) -Itests $(WARNINGS) $(SANITIZE) -MMD -MP -c -o $@ $<

define unit_test_rule
$(BUILD)/tests/unit/$(1)/%_test: $(BUILD)/sanitized/tests/unit/$(1)/%_test.o $(call sanitized,$(1))
	@mkdir -p $$(@D)
	$(CC) $(SANITIZE) -o $$@ $$^ $$(LIBS) -lcmocka
endef
$(foreach layer,$(LAYERS),$(eval $(call unit_test_rule,$(layer))))

$(BUILD)/tests/unit/symbols/bcc_test: LIBS += -lbcc

-include $(wildcard $(addprefix $(BUILD)/sanitized/,user/*/*.d user/*/*/*.d tests/*/*.d tests/*/*/*.d))

include tests/targets.mk

# What follows builds in a second make, which sees the tools that scripts/deps has just installed.

DEBIAN_GO = GO111MODULE=off GOPATH=/usr/share/gocode $(GO)
JOBS ?= $(shell nproc)
SUBMAKE_FLAGS = --no-print-directory $(if $(filter -j%,$(MAKEFLAGS)),,-j$(JOBS))
LINTS := lint-format lint-layers lint-policy lint-shell lint-go lint-tidy

export BUILD
.PHONY: test test-quick lint $(LINTS)

demo:
	@scripts/deps build
	@$(MAKE) $(SUBMAKE_FLAGS) all $(TARGETS)/demo-server
	@scripts/demo

test: deps
	@$(MAKE) $(SUBMAKE_FLAGS) all targets $(UNIT_TESTS) $(SANITIZED_PROGRAMS)
	@scripts/test $(UNIT_TESTS) $(wildcard tests/e2e/*.bats)

QUICK_TESTS := $(filter-out $(addprefix $(BUILD)/tests/unit/,proc/% watchdog/% probe/%),$(UNIT_TESTS))

test-quick:
	@$(MAKE) $(SUBMAKE_FLAGS) $(QUICK_TESTS)
	@scripts/test --no-root $(QUICK_TESTS)

lint: $(LINTS)

files_in = $(sort $(shell find $(1) -type f -name '$(2)'))
TIDY_EACH = xargs -r -P $(JOBS) -I FILE clang-tidy --quiet FILE --

lint-format:
	@echo clang-format
	@clang-format --dry-run --Werror $(call files_in,user include bpf tests packaging,*.[ch])

lint-layers:
	@echo layers
	@scripts/check-layers $(foreach layer,$(LAYERS),'$(layer): $(USES_$(layer))')

lint-policy: $(patsubst %.c,$(BUILD)/%.o,$(call sources_in,policy))
	@echo policy
	@scripts/check-policy $^

lint-shell:
	@echo shellcheck
	@shellcheck --external-sources --source-path=SCRIPTDIR .ci/run $(call files_in,scripts,*) \
		$(call files_in,tests,*.bats) $(call files_in,tests packaging,*.bash) \
		packaging/static/fetch-source packaging/debian/postrm tests/released/make-fixtures \
		$(addprefix tests/kernels/,boot check-log fetch init run soak)

# The loopvar shape is the very bug that vet's loopclosure looks for.
lint-go:
	@echo gofmt, go vet
	@! gofmt -l $(call files_in,tests,*.go) | sed 's/$$/: needs gofmt/' | grep .
	@cd tests/targets/go && $(GO) vet -loopclosure=false -tags large,withcgo .
	@$(GO) vet tests/targets/demo/server.go
	@$(GO) vet tests/bench/server.go
	@for load in tests/bench/loads/*.go; do $(DEBIAN_GO) vet $$load || exit; done

# -fno-caret-diagnostics only silences the count of warnings in system headers.
lint-tidy: $(SKELETON)
	@echo clang-tidy
	@printf '%s\n' $(call files_in,bpf,*.c) | $(TIDY_EACH) $(BPF_FLAGS) -fno-caret-diagnostics
	@printf '%s\n' $(call files_in,user tests,*.c) | \
		$(TIDY_EACH) $(LANGUAGE) -Itests -fno-caret-diagnostics

include $(wildcard tests/*/*.mk)
