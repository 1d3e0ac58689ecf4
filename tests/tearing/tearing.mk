# For tests/e2e/tearing.bats.

CURRENT_TEARING := $(TARGETS)/current-tearing $(TARGETS)/current-published

$(CURRENT_TEARING): override GO = $(GO_CURRENT)
$(TARGETS)/tearing $(TARGETS)/current-tearing: tests/tearing/main.go
$(TARGETS)/current-published: tests/tearing/published.go
$(TARGETS)/tearing $(CURRENT_TEARING): | $(TARGETS)
	GOTOOLCHAIN=local $(GO_ENV) $(GO) build -o $@ $^
	@touch $@

targets: $(TARGETS)/tearing $(if $(shell command -v $(GO_CURRENT)),$(CURRENT_TEARING))
