#!/usr/bin/env bats
# Races in C programs.
# shellcheck disable=SC2016 # the variables in single quotes are jq's

load helpers

@test "an unlocked counter is reported in ThreadSanitizer's form" {
    start_target counter racy
    expect_race 150
    assert_report 'confirmed[0].accesses | .[0].thread != .[1].thread and all(.[];
        .stack[0].function == "count_request" and .stack[0].line == $write and .stack[1].line == $call)' \
        --argjson write "$(marked_line c/counter.c write)" --argjson call "$(marked_line c/counter.c call)"
    [[ $output =~ Previous\ write\ of\ size\ 8\ at\ 0x[0-9a-f]+\ by\ thread\ [0-9]+: ]]
    [[ $output == *"#0 count_request "* ]]
    [[ $(stat --format %a "$RECORDING") == 600 ]]
}

@test "the same from clang, by the source line" {
    start_target counter-clang racy
    expect_race 150
    assert_race_between count_request count_request
}

# Its ADD is the very instruction that LLVM makes of two atomics.
@test "the same stripped is only possible, with one id at any address" {
    start_target counter-stripped racy
    expect_possible_race
    local id
    id=$(report_query '.races[0].id')
    start_target counter-stripped racy
    expect_possible_race
    assert_report '.races[0] | .id == $id and (.reason | test("atomic.* -g"))' --arg id "$id"
}

@test "stripped code from clang might be atomic too" {
    start_target counter-clang-stripped racy
    expect_possible_race
    grep -qx 'WARNING: POSSIBLE DATA RACE' "$RACEWATCH_LOG"
}

@test "a race through memcpy is confirmed in stripped code, and the last recording is kept" {
    start_target memset-stripped racy copy
    expect_race 150
    expect_race 150
    [[ -f $RECORDING.old ]]
}

@test "a stripped static program might be its C library, so its race is only possible" {
    start_target counter-static racy
    start_racewatch --budget 20%
    wait_for_report '.races[0].count > 3'
    assert_report 'confirmed == []'
}

@test "a read just after the lock that a rare writer's caller takes" {
    local build
    for build in relock relock-clang; do
        start_target "$build" racy
        expect_race 150
        assert_race_between set_limit get_limit
        assert_text_unchanged
        stop_target
    done
}

@test "a rare read is held, and confirmed against its busy writers" {
    start_target peek racy
    expect_race 60
    assert_report 'confirmed[0].accesses | map([.kind, .stack[0].line]) == [["write", $w], ["read", $r]]' \
        --argjson w "$(marked_line c/peek.c write)" --argjson r "$(marked_line c/peek.c read)"
    stop_target

    start_target peek correct
    start_racewatch --budget 20%
    wait_for_report '.stats.loads_held >= 1'
    stop_racewatch
    assert_report '.races == []'
    assert_report '.stats | .stores_held_in_vain == 1 and .stores_never_held == 0'
    grep -q '^  no race:   0 never probed, .* 1 held in vain$' "$RACEWATCH_LOG"
}

@test "a thread that waits for the holder's CPU is met once the spin is over" {
    start_target queued racy
    expect_race 60
    assert_race_between take_job check_job
    assert_report '.stats.holds_parked == 0'
    stop_target

    HOLDS=500 twin_stays_quiet take_job queued correct
}

@test "memcpy is charged to its caller" {
    start_target memset racy copy
    expect_race 150
    assert_report 'all(confirmed[0].accesses[]; .via == "memcpy" and .stack[0].line == $line)' \
        --argjson line "$(marked_line c/memset.c copy)"
}

@test "memset against a reader is reported at its caller" {
    start_target memset racy clear
    start_racewatch --budget 10%
    wait_for_report 'any(.races[].accesses[]; .via == "memset" and .stack[0].function == "clear_histogram")'
}

@test "a library and threads that come later are followed, also after dlclose" {
    start_target plugin
    start_racewatch
    wait_for_report '.stats.elapsed_ns > 0'
    kill -USR1 "$TARGET_PID"
    wait_for_report 'any(confirmed[].accesses[]; has_frame("plugin_handle_event"))'

    kill -USR2 "$TARGET_PID"
    wait_for_line "$TARGET_LOG" unloaded
    local count
    count=$(report_query '.races[0].count')
    kill -USR1 "$TARGET_PID"
    wait_for_report ".races[0].count > $count + 10"
    stop_racewatch
    assert_text_unchanged
    stop_target
}

@test "recording ends when the target does" {
    start_target counter correct
    start_racewatch
    wait_for_report '.stats.holds > 0'
    stop_target
    wait_for_exit "$RACEWATCH_PID"
    assert_status 0
    assert_report '.complete'
    grep -q 'stores: .* known, .* run, .* shared, .* held' "$RACEWATCH_LOG"
}

@test "a thread for each request neither hides its race nor is followed at any cost" {
    start_target churn
    start_racewatch
    wait_for_report 'confirmed != [] and .stats.elapsed_ns > 3e9' 120
    stop_racewatch
    stop_target
    assert_report ".stats.threads < $(awk '/^served/ { print $2 }' "$TARGET_LOG") / 4"
}
