#!/usr/bin/env bats
# The ways in which a probe can harm its target. These targets check their own results.

load helpers

@test "every form that is probed still stores what it should" {
    start_target forms
    start_racewatch --budget 100% --focus '^form_'
    wait_for_report '.stats | .stores_run >= 510 and .stores_run == .stores_known' 180
    stop_racewatch
    assert_text_unchanged
    stop_target
}

@test "every form of load that is probed reads what it should" {
    run -0 "$TARGETS/probe-loads" "$PWD/loads"
    ((output > 100))
}

@test "VEX stores, string instructions, locked instructions and data in text are never probed" {
    start_target forms
    assert_no_store only_vex_store
    assert_no_store only_rep_stosb
    assert_no_store only_locked_add
    assert_no_store data_in_text
}

@test "a restartable sequence is never probed, however it is marked" {
    local target
    for target in rseq rseq-undeclared rseq-unmarked; do
        start_target "$target"
        assert_no_store percpu_increment
        record_for 1 --budget 100%
        assert_status 0
        stop_target
    done
}

@test "the C library is never probed" {
    start_target counter correct
    assert_no_store malloc
    assert_no_store pthread_mutex_lock
}

@test "a module that checks its own code is left alone" {
    start_target selfcheck
    record_for 2 --budget 100%
    assert_report '.stats.stores_probed == 0'
    stop_target
}

@test "code that differs from its file is left alone" {
    start_target restless-jit patch
    record_for 1 --force-uprobes --focus '^store_rarely$'
    assert_status 0
    kill -USR1 "$TARGET_PID"
    wait_for_line "$TARGET_LOG" acted
    assert_no_store store_rarely --force-uprobes
}

@test "a tripwire that turns hot is taken out" {
    start_target turns-hot
    start_racewatch
    wait_until 30 is_probed store_turning_hot
    kill -USR1 "$TARGET_PID"
    wait_for_report '.stats | .stores_run > 0 and .elapsed_ns > 4e9'
    stop_racewatch
    assert_report '.stats | .cost_traps_ns > 0 and .cost_traps_ns < .elapsed_ns / 5'
    stop_target
}

@test "a forked child is freed of the probes that it inherits" {
    start_target forker
    start_racewatch --budget 20% # the probes come back once the child's loss has been paid for
    wait_until 30 is_probed store_cold_in_parent
    kill -USR1 "$TARGET_PID"
    wait_for_line "$TARGET_LOG" '^child'
    wait_until 30 text_is_unchanged "$(awk '/^child/ { print $2 }' "$TARGET_LOG")"
    wait_until 30 is_probed store_cold_in_parent
    stop_racewatch
    stop_target
}

@test "racewatch leaves when a debugger comes, and the target survives its breakpoint" {
    start_target turns-hot
    start_racewatch
    wait_until 30 is_probed store_turning_hot
    local probe
    probe=$(awk '/store_turning_hot/ { print $1; exit }' "$LOGS/text-diff")

    DEBUGINFOD_URLS='' gdb --nx --batch -p "$TARGET_PID" -ex 'shell sleep 1' \
        -ex "break *0x${probe#0x}" -ex 'signal SIGUSR1' -ex delete -ex detach 3>&-
    wait_for_exit "$RACEWATCH_PID"
    assert_status 1
    grep -q 'began to trace the target' "$RACEWATCH_LOG"
    wait_for_line "$TARGET_LOG" '^iterations'
    assert_text_unchanged
    stop_target
}

@test "Ctrl-Z takes the probes out, and fg puts them back" {
    start_target turns-hot
    start_racewatch
    wait_until 30 is_probed
    kill -TSTP "$RACEWATCH_PID"
    wait_for_line "/proc/$RACEWATCH_PID/status" 'State:.*stopped'
    assert_text_unchanged
    sleep 2 # longer than the watchdog's patience
    kill -CONT "$RACEWATCH_PID"
    wait_until 30 is_probed
    stop_racewatch
    assert_status 0
}

@test "a reader that stalls does not keep the probes in" {
    start_target counter racy
    mkfifo pipe
    local held
    exec {held}<>pipe
    dd if=/dev/zero of=pipe oflag=nonblock bs=4096 count=1024 2>/dev/null || true
    start_process sh -c 'exec "$@" >pipe' sh "$RACEWATCH" record -p "$TARGET_PID" -o "$RECORDING" \
        -d "$((8 * SLOWDOWN))s" --budget 80%
    wait_for_report .complete
    assert_report 'confirmed != []'
    assert_text_unchanged
    grep -qam1 'WARNING: DATA RACE' <&"$held"
    wait_for_exit "$STARTED_PID"
    assert_status "$RACE_FOUND"
}

@test "a killed racewatch leaves no probe and no parked thread, and a recording up to the cut" {
    start_target signals
    start_racewatch --budget 100% --max-pause 200ms
    wait_for_report '.stats.holds_parked > 0'
    stop_racewatch KILL
    wait_until 30 text_is_unchanged
    stop_target
    assert_report '(.complete | not) and .stats.holds_parked > 0'
}

@test "parking loses no signal and causes no EINTR" {
    start_target signals
    start_racewatch --budget 100% --max-pause 200ms
    wait_for_report '.stats.holds_parked >= 30'
    stop_racewatch
    assert_status 0
    stop_target
}

@test "a park is cut short when the other threads wait on its lock" {
    start_target convoy
    start_racewatch --budget 100% --max-pause 10s
    wait_for_report '.stats.holds_cut_short > 0'
}

@test "a park is cut short when Go's collector waits for it" {
    start_target shapes quiet
    start_racewatch --budget 100% --max-pause 2s
    wait_for_report '.stats.holds_cut_short > 0'
}

@test "attaching is paced by the budget" {
    ((SLOWDOWN == 1)) || skip "NOT TESTED: under emulation, waking up takes all of so small a budget"
    start_target shapes-large setter correct
    start_racewatch --budget 1%
    wait_for_report '.stats | .stores_probed > 0 and .elapsed_ns > 3e9'
    # No probe goes in for less than a microsecond.
    assert_report '.stats | .stores_probed * 1000 < .budget_ns'
}
