#!/usr/bin/env bats
# Targets that patch or copy their own code, and libraries that come and go.
# bats file_tags=waits

load helpers

NOTICE='racewatch: process * may patch or copy its own code, *; sampling as with --no-uprobes*'

# assert_fell_back TEXT: it has the notice once, and no other line about probes.
assert_fell_back() {
    # shellcheck disable=SC2053 # it is a pattern
    [[ $(grep -e --no-uprobes <<<"$1") == $NOTICE && $(grep -ce --no-uprobes <<<"$1") == 1 ]] ||
        fail "no single notice in: $1" || return
    assert_report '.stats | .runs_self_patching == 1 and .runs_without_uprobes == 1'
}

# survives TARGET...
survives() {
    local target
    for target; do
        start_target "$target"
        record_for 1 --budget 100%
        assert_fell_back "${stderr:-}"
        stop_target
    done
}

@test "a program that writes to its code, in any way, is sampled without probes" {
    survives patcher-by-{mprotect,variable,syscall,instruction,proc,mmap,mremap}
}

@test "so is one that is built in any way, or leaves the writing to a library" {
    survives patcher-{unoptimised,no-plt,static,linked}
}

@test "so is a stripped Go program that mocks a function" {
    survives {,current-}mocker{,-assembly}
}

@test "so is a static Rust program that may, but not one that only guards its stacks" {
    start_target patcher-rust
    record_for 1
    assert_fell_back "$stderr"
    start_target rust-shapes correct
    record_for 1
    assert_report '.stats.runs_without_uprobes == 0'
}

@test "its race is still found, and the summary and check say how" {
    start_target patcher-by-mprotect
    expect_race 90 --budget 50%
    assert_race_between count_request count_request
    run "$RACEWATCH" report "$RECORDING"
    [[ $output == *"probes:    given up"* ]]
    run -0 "$RACEWATCH" check -p "$TARGET_PID"
    [[ $output == *"warning  the process may patch"*"calls mprotect() with PROT_EXEC"* ]]
    stop_target
}

@test "a patcher that racewatch starts runs to its end, also by way of an exec" {
    local wrapper
    for wrapper in '' env; do
        run --separate-stderr "$RACEWATCH" record -o "$RECORDING" -- $wrapper "$TARGETS/patcher-linked" 20 3>&-
        ((status == 0 || status == RACE_FOUND))
        [[ $stderr != *breakpoint* ]]
        assert_fell_back "$stderr"
    done
}

@test "a library that is preloaded by way of an exec finds no probe in the program" {
    mkfifo delay # the loader waits at it, and then passes it over
    # shellcheck disable=SC2016 # it is for the inner shell
    start_process "$RACEWATCH" record -o "$RECORDING" --budget 100% -- \
        sh -c 'LD_PRELOAD="./delay $0" exec sleep 0.1' "$TARGETS/libpreload.so"
    sleep 2
    timeout 30 tee delay </dev/null
    wait_for_exit "$STARTED_PID"
    assert_status 0
}

@test "a hooking library that is loaded later finds no probe where it hooks, and the rest go" {
    start_target patcher-loading
    start_racewatch --budget 100%
    wait_until 30 is_probed
    wait_for_report '.stats | .functions_scanned == .functions_known'
    kill -USR1 "$TARGET_PID"
    wait_for_report '.stats.runs_without_uprobes == 1' 30
    stop_racewatch
    assert_fell_back "$(<"$RACEWATCH_LOG")"
    stop_target
}

@test "a function that is patched after it was scanned is not probed again" {
    start_target restless-jit patch
    start_racewatch --force-uprobes --budget 100%
    wait_until 30 is_probed store_rarely
    kill -TSTP "$RACEWATCH_PID"
    wait_for_line "/proc/$RACEWATCH_PID/status" 'State:.*stopped'
    kill -USR1 "$TARGET_PID"
    wait_for_line "$TARGET_LOG" acted
    is_probed store_rarely # the patch
    grep store_rarely "$LOGS/text-diff" >patched
    kill -CONT "$RACEWATCH_PID"
    wait_for_report 'confirmed != []'
    is_probed store_rarely
    grep store_rarely "$LOGS/text-diff" | diff patched -
    stop_racewatch
    stop_target
}

@test "a library that is unloaded is let go, and its race is kept" {
    start_target plugin
    start_racewatch --budget 50% --coverage coverage
    for _ in 1 2 3; do
        kill -USR1 "$TARGET_PID"
        wait_until 30 has_open libplugin.so
        wait_for_report 'confirmed != []'
        kill -USR2 "$TARGET_PID"
        wait_until 30 has_closed libplugin.so
    done
    stop_racewatch
    assert_status "$RACE_FOUND"
    assert_race_between plugin_handle_event plugin_handle_event
}
