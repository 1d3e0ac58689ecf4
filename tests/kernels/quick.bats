#!/usr/bin/env bats
# What must hold on every kernel. `make test-kernels-quick` runs it in QEMU.

load ../e2e/helpers

# An emulated CPU can take longer to arm a watchpoint than an ordinary hold lasts.
EMULATED=(--budget 50% --max-pause 200ms)

@test "the BPF programs load, and uprobes are placed in the best way that the kernel has" {
    run -0 "$RACEWATCH" check
    local method=uprobe_multi
    if [[ $(uname -r) == 6.1.* ]]; then method=tracefs; fi
    [[ $output == *"ok       uprobes, through $method"* ]]
}

# Loading is charged to the budget, and one more branch before an inlined call can double it.
@test "the verifier goes through fewer than 60,000 instructions" {
    start_target counter correct
    start_racewatch "${EMULATED[@]}"
    wait_for_report '.stats.stores_run > 0' 60
    local instructions
    instructions=$(grep -sh ^verified_insns "/proc/$RACEWATCH_PID/fdinfo/"* | awk '{ sum += $2 } END { print sum }')
    echo "# $(uname -r): $instructions instructions" >&3
    ((instructions > 0 && instructions < 60000))
}

# tests/unit/x86/forms_test.c shows that each form has one probe, and that no form is missing.
@test "every form that is probed is hit, and does what it should" {
    start_target forms
    start_racewatch --budget 100% --focus '^form_'
    wait_for_report '.stats | .stores_run > 500 and .stores_run == .stores_known' 120
    stop_racewatch
    assert_text_unchanged
    stop_target
    assert_report ".stats.stores_run == $(awk '/^checked/ { print $2 }' "$TARGET_LOG")"
}

@test "every form of load that is probed reads what it should" {
    run -0 "$TARGETS/probe-loads" "$PWD/loads"
    ((output > 100))
}

@test "a VEX store, which the kernel may drop under a probe, gets none" {
    run -0 "$TARGETS/probe-self"
    echo "# $(uname -r), under a probe: ${lines[1]}" >&3
    [[ ${lines[0]} == "legacy store: kept" ]]
    start_target forms
    assert_no_store only_vex_store
}

@test "a race in C between two threads at one store is confirmed" {
    start_target counter racy
    expect_race 60 "${EMULATED[@]}" --focus '^count_request$'
    assert_race_between count_request count_request
    assert_text_unchanged
}

@test "a race in Go between two threads at one store is confirmed" {
    start_target shapes rate racy -background=false
    expect_race 60 "${EMULATED[@]}" --focus 'setLevel$'
    assert_race_between setLevel setLevel
    assert_text_unchanged
}

@test "a race in Go is confirmed, through a watchpoint on the reader" {
    start_target shapes string racy -background=false
    expect_race 60 "${EMULATED[@]}" --focus 'setLeader$'
    assert_race_between setLeader leaderIsLocal
    assert_report 'all(confirmed[0].accesses[]; .goroutine > 0)'
    assert_text_unchanged
}

@test "a rare read in Go is confirmed, by holding it" {
    start_target shapes rare-reader racy -background=false
    expect_race 120 "${EMULATED[@]}" --focus 'RowID$'
    assert_race_between takeRowID nextRowID
    assert_text_unchanged
}

@test "a read just after the writer's lock is confirmed, by a handover" {
    start_target relock racy
    expect_race 120 --budget 50% --max-pause 5ms
    assert_race_between set_limit get_limit
    assert_text_unchanged
}

# stays_quiet FUNCTION TARGET...
stays_quiet() {
    start_target "${@:2}"
    start_racewatch "${EMULATED[@]}" --focus "$1"
    wait_for_report '.stats.holds >= 50'
    stop_racewatch
    assert_status 0
    assert_report '.races == []'
    assert_text_unchanged
    assert_target_running
}

@test "a correct twin in C is quiet" {
    stays_quiet '^count_request$' counter correct
}

@test "a correct twin whose threads share a CPU is quiet" {
    stays_quiet '_job$' queued correct
}

@test "a correct twin in Go is quiet" {
    stays_quiet 'setRouteWeight$' shapes map correct -background=false
}

@test "a correct twin stays quiet while its reads are held" {
    start_target shapes rare-reader correct -background=false
    start_racewatch "${EMULATED[@]}" --focus 'RowID$'
    wait_for_report '.stats.loads_held >= 1 and .stats.holds >= 50' 60
    stop_racewatch
    assert_status 0
    assert_report '.races == []'
    assert_target_running
}

# Without bpf/stack.h, this hangs racewatch or crashes a preemptible kernel from 6.13 on.
@test "threads that are preempted in a probe are sampled to the end" {
    start_target own-counters
    record_for 10 --budget 80% --max-pause 5ms
    assert_status 0
    assert_text_unchanged
    stop_target
    assert_report '.complete and .races == [] and .stats.holds > 0'
}

uprobe_events() {
    unshare --mount sh -c 'mount -t tracefs none /sys/kernel/tracing &&
        cat /sys/kernel/tracing/uprobe_events'
}

has_no_uprobe_events() {
    local events
    events=$(uprobe_events) && [[ -z $events ]]
}

# Only in a guest: removing an event that is in use crashes the kernel.
@test "events stay defined for as long as the watchdog has them open" {
    start_target cold
    RACEWATCH_UPROBES=tracefs start_racewatch --budget 80%
    wait_until 30 is_probed
    start_tool stop-thread "$(pgrep --parent "$RACEWATCH_PID" --exact rw-watchdog)"
    stop_racewatch KILL
    sleep 2
    (($(uprobe_events | wc -l) >= 32))
    end_process "$STARTED_PID"
    wait_until 30 has_no_uprobe_events
    assert_text_unchanged
}

@test "a killed racewatch leaves the code unchanged, and no event defined" {
    start_target turns-hot
    start_racewatch "${EMULATED[@]}"
    wait_until 30 is_probed store_turning_hot
    stop_racewatch KILL
    wait_until 30 text_is_unchanged
    wait_until 30 has_no_uprobe_events
    stop_target
}

# Without a backstop (probe/uprobe/uprobe_link.h), the kernel leaves the rest of the batch in for good.
@test "racewatch and its watchdog, killed while probes are coming out, leave none" {
    start_target cold
    start_racewatch --budget 80%
    wait_for_report '.stats.stores_probed >= 200'
    # shellcheck disable=SC2046 # one word for each helper
    run "$TARGETS/kill-mid-patch" out "$TARGET_PID" 10 "$RACEWATCH_PID" $(pgrep --parent "$RACEWATCH_PID")
    if ((status)); then echo "# $(uname -r): the kill MISSED the removal" >&3; fi
    wait_for_exit "$RACEWATCH_PID"
    wait_until 30 text_is_unchanged
    stop_target
}

@test "the workers of a command are caught as they start their threads, and their race is confirmed" {
    start_tool "$RACEWATCH" record -o "$RECORDING" "${EMULATED[@]}" --halt-on-race -- env "$TARGETS/prefork" racy 600
    wait_for_report 'confirmed != [] and .complete'
    kill -TERM "$STARTED_PID"
    wait_for_exit "$STARTED_PID"
    assert_status "$RACE_FOUND"
}
