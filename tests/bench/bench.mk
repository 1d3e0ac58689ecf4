# `make bench` measures what sampling costs, and `make bench-recall` what it finds. BENCH passes them
# options. See docs/cost.md and docs/detection.md.

BENCH_BUILD := $(BUILD)/bench
BENCH_PROGRAMS := $(addprefix $(BENCH_BUILD)/,load forks stress stress-tsan server server-race)

$(BENCH_BUILD)/%: C_OPTIONS := -Itests
$(BENCH_BUILD)/stress-tsan: C_OPTIONS := -Itests -fsanitize=thread

$(BENCH_BUILD)/stress $(BENCH_BUILD)/stress-tsan: tests/bench/stress.c
$(BENCH_BUILD)/load: tests/bench/load.c
$(BENCH_BUILD)/forks: tests/bench/forks.c
$(addprefix $(BENCH_BUILD)/,load forks stress stress-tsan): tests/bench/tally.h $(C_SHARED)
	@mkdir -p $(@D)
	gcc $(BUILD_C_TARGET)

$(BENCH_BUILD)/server $(BENCH_BUILD)/server-race: tests/bench/server.go
	$(GO) build $(if $(filter %-race,$@),-race) -o $@ $<
	@touch $@

targets: $(TARGETS)/crowd $(BENCH_BUILD)/stress $(BENCH_BUILD)/forks

.PHONY: bench bench-programs bench-footprint bench-recall
bench-programs: all $(BENCH_PROGRAMS)

bench:
	@scripts/deps bench
	@$(MAKE) $(SUBMAKE_FLAGS) bench-programs
	@scripts/bench peers $(BENCH)
	@scripts/bench twins $(BENCH)

# Ten times the size of the usual Go target, for `scripts/bench footprint scale`.
$(BENCH_BUILD)/shapes-huge: $(GO_SOURCES) tests/targets/go/filler.awk
	@mkdir -p $(@D)
	awk -v functions=18000 -f tests/targets/go/filler.awk > $(@D)/filler.go
	echo '{"Replace": {"filler.go": "$(abspath $(@D))/filler.go"}}' > $(@D)/filler.json
	cd tests/targets/go && CGO_ENABLED=0 $(GO) build -buildvcs=false -tags large,filler \
		-overlay $(abspath $(@D))/filler.json -o $(abspath $@) .
	@touch $@

bench-footprint: deps
	@$(MAKE) $(SUBMAKE_FLAGS) bench-programs targets $(BENCH_BUILD)/shapes-huge
	@scripts/bench footprint $(BENCH)

# Debian's sources, with debug information to sample and with a sanitizer for the truth.
RECALL_PROGRAMS := $(addprefix $(BENCH_BUILD)/,\
	load load-memcached load-nats memcached memcached-tsan nats-stripped nats-race)

$(BENCH_BUILD)/load-%: tests/bench/loads/%.go
	$(DEBIAN_GO) build -o $@ $<

$(BENCH_BUILD)/nats $(BENCH_BUILD)/nats-race:
	$(DEBIAN_GO) build $(if $(filter %-race,$@),-race) -ldflags=-B=0x6e617473 -o $@ \
		github.com/nats-io/nats-server

# As Debian ships it.
$(BENCH_BUILD)/nats-stripped: $(BENCH_BUILD)/nats
	strip -o $@ $<

$(BENCH_BUILD)/memcached-source:
	packaging/static/fetch-source memcached $@

$(BENCH_BUILD)/memcached $(BENCH_BUILD)/memcached-tsan: | $(BENCH_BUILD)/memcached-source
	mkdir -p $@.objects
	cd $@.objects && $(abspath $|)/configure --quiet --disable-docs \
		CFLAGS='-O2 -g $(if $(filter %-tsan,$@),-fsanitize=thread)'
	$(MAKE) --silent -C $@.objects memcached
	cp $@.objects/memcached $@

bench-recall:
	@scripts/deps recall
	@$(MAKE) $(SUBMAKE_FLAGS) all $(RECALL_PROGRAMS)
	@scripts/bench recall $(BENCH)
