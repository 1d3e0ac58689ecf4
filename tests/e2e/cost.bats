#!/usr/bin/env bats
# What the budget is charged for, and what it then holds back. Speed is for `make bench`.
# shellcheck disable=SC2016 # the variables in single quotes are jq's, or an inner shell's

load helpers

# The workloads of the benchmark run until their input ends.
start_stress() {
    mkfifo input
    start_target /bin/bash -c 'exec "$0" "$1" <>input' "$BUILD/bench/stress" "$1"
}

has_perf_events() {
    [[ -n $(find "/proc/$RACEWATCH_PID/fd" -lname '*perf_event*' 2>/dev/null) ]]
}

has_no_perf_event() {
    ! has_perf_events
}

assert_within_budget() {
    assert_report '.stats | ([to_entries[] | select(.key | test("^cost_.*_ns$")).value] | add) < .budget_ns'
}

@test "a reader among 2,000 threads is found" {
    start_target crowd 2000
    expect_race 150
    assert_race_between publish consume
    assert_report '.stats.threads > 2000'
}

@test "threads that switch all the time get no perf event, and their writes still meet" {
    start_stress switches
    start_racewatch --budget 1%
    wait_for_report '.stats.unwatched_ns > 2e9'
    wait_until 10 has_no_perf_event
    wait_for_report '.races != []' 120
    stop_racewatch
    grep -q 'unwatched: ' "$RACEWATCH_LOG"
}

@test "a budget that affords it has such threads watched, and pays for their switches" {
    start_stress switches
    record_for 4 --budget 80%
    assert_report '.stats | .cost_switches_ns > 0 and .holds > .holds_late'
}

@test "a hold is charged for the threads that may wait behind it" {
    start_stress memcpy
    start_racewatch --budget 10%
    wait_for_report '.stats | .cost_stalls_ns > 0 and .elapsed_ns > 10e9'
    stop_racewatch
    assert_within_budget
}

# Saves, under the lock's name, the share of the other cores' time in holds that was charged.
stall_share() {
    start_target waiters "$1"
    record_for 4 --budget 20%
    stop_target
    report_query '.stats | ((.target_cpu_ns - .cost_holds_ns - .cost_traps_ns) / .elapsed_ns - 1) as $others
        | .cost_stalls_ns / .cost_holds_ns / $others' >"$1"
}

@test "a hold is charged for threads that sleep or spin behind it, and not for those that go on" {
    for lock in none mutex spinlock; do stall_share "$lock"; done
    cat none mutex spinlock
    jq --exit-status --slurp '.[1] > 0.4 and .[2] > 0.4 and .[0] < .[1] / 2' none mutex spinlock
}

@test "a watchpoint that stays armed is charged for slow copies" {
    start_stress memcpy
    start_racewatch --budget 10% --no-uprobes
    wait_for_report '.stats | .cost_stalls_ns > 2 * .cost_holds_ns and .elapsed_ns > 5e9'
}

@test "the parks that stand in for spins on one CPU are within the budget" {
    start_target "$(command -v taskset)" -c 0 "$TARGETS/counter" correct
    start_racewatch --budget 5%
    wait_for_report '.stats | .holds_parked > 0 and .elapsed_ns > 10e9'
    stop_racewatch
    assert_within_budget
}

# record_remapping FILE [SIZE]
record_remapping() {
    local offset size
    read -r _ offset _ _ size _ < <(readelf --wide --segments "$1" | grep 'LOAD.*R E')
    start_target remapper "$1" "$offset" "${2:-$size}"
    record_for 6
}

@test "code that is mapped again and again beside itself is read once" {
    LD_PRELOAD=libz.so.1 record_remapping "$(gcc -print-file-name=libz.so.1)" 4096
    assert_report '.stats.modules == 2'
}

@test "a large file that is loaded again and again is read only as the budget allows" {
    record_remapping "$TARGETS/shapes-large"
    assert_report '.stats.modules >= 2'
    assert_within_budget
}

@test "Ctrl-Z leaves no perf event to slow the target's switches" {
    start_target counter correct
    start_racewatch --budget 20%
    wait_for_report '.stats.holds > 0'
    kill -TSTP "$RACEWATCH_PID"
    wait_until 30 has_no_perf_event
    kill -CONT "$RACEWATCH_PID"
    wait_until 30 has_perf_events
}

@test "a budget too small to sample with is warned of" {
    start_target counter correct
    record_for 1 --budget 0.1%
    [[ ${stderr:-} == *"raise --budget if nothing is held"* ]]
}
