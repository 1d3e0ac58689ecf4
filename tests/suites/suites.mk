# For tests/e2e/trees.bats and recheck.bats. The suites in this folder are built by their own tools.

$(TARGETS)/shapes-race: GO_OPTIONS := -race
$(TARGETS)/shapes-race: GO_ENV := CGO_ENABLED=1 CC=gcc
$(TARGETS)/shapes-race: $(GO_SOURCES) | $(TARGETS)
	cd tests/targets/go && $(GO_ENV) $(GO) build -buildvcs=false $(GO_OPTIONS) -o $(abspath $@) .
	@touch $@

targets: $(TARGETS)/prefork $(TARGETS)/shapes-race
