# `make bench` measures what sampling costs; BENCH passes it options. See docs/cost.md.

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

.PHONY: bench bench-programs bench-footprint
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
	cd tests/targets/go && CGO_ENABLED=0 $(GO) build -buildvcs=false -tags large \
		-overlay $(abspath $(@D))/filler.json -o $(abspath $@) .
	@touch $@

bench-footprint: deps
	@$(MAKE) $(SUBMAKE_FLAGS) bench-programs targets $(BENCH_BUILD)/shapes-huge
	@scripts/bench footprint $(BENCH)
