# For tests/e2e/tearing.bats.

$(TARGETS)/current-tearing: override GO = $(GO_CURRENT)
$(TARGETS)/tearing $(TARGETS)/current-tearing: tests/tearing/main.go | $(TARGETS)
	GOTOOLCHAIN=local $(GO_ENV) $(GO) build -o $@ $<
	@touch $@

targets: $(TARGETS)/tearing $(if $(shell command -v $(GO_CURRENT)),$(TARGETS)/current-tearing)
