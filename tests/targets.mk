# The programs that the end-to-end tests attach to. `make targets` builds them all.

TARGETS := $(BUILD)/targets

# --- Go: every variant is built by the system's Go and, as current-NAME, by a current one.

GO ?= go
GO_CURRENT ?= $(abspath $(BUILD))/go-current/bin/go
export GO_CURRENT

GO_SOURCES := $(wildcard tests/targets/go/*.go) tests/targets/go/go.mod
GO_VARIANTS := shapes shapes-stripped shapes-pie shapes-cgo
GO_TARGETS := $(addprefix $(TARGETS)/,$(GO_VARIANTS) shapes-large)
CURRENT_GO_TARGETS := $(addprefix $(TARGETS)/current-,$(GO_VARIANTS))

GO_ENV := CGO_ENABLED=0
GO_OPTIONS :=
$(CURRENT_GO_TARGETS): override GO = $(GO_CURRENT)
%shapes-stripped: GO_OPTIONS := -ldflags='-s -w'
%shapes-pie: GO_OPTIONS := -buildmode=pie
%shapes-cgo: GO_OPTIONS := -tags withcgo -ldflags=-linkmode=external
%shapes-cgo: GO_ENV := CGO_ENABLED=1 CC=gcc
%shapes-large: GO_OPTIONS := -tags large -overlay $(abspath $(TARGETS))/filler.json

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

$(TARGETS):
	mkdir -p $@
