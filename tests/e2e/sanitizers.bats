#!/usr/bin/env bats
# Whole runs of racewatch, built with ASan and UBSan, and with ThreadSanitizer.

load helpers

# use_build sanitized|tsan: a sanitizer's reports go to files, from the watchdog too.
use_build() {
    RACEWATCH=$BUILD/$1/racewatch
    # ThreadSanitizer cannot run at every random address.
    RACEWATCH_WRAPPER=(setarch --addr-no-randomize)
    export {ASAN,UBSAN,TSAN}_OPTIONS=log_path="$LOGS/sanitizer"
}

# The plain build reads the recording, as it is asked often.
wait_for() {
    RACEWATCH=$BUILD/racewatch wait_for_report "$1"
}

assert_clean_exit() {
    wait_for_exit "$RACEWATCH_PID"
    ! compgen -G "$LOGS/sanitizer*" || fail "a sanitizer has reported"
    assert_status "$1"
}

interrupt() {
    kill -INT "$RACEWATCH_PID"
    assert_clean_exit "$1"
    assert_text_unchanged
    stop_target
}

# Only a rare store is sure to be parked.
hold_park_suspend_and_leave() {
    start_target shapes overwrite racy -background=false
    start_racewatch --budget 100% --max-pause 200ms
    wait_for 'confirmed != [] and .stats.holds_parked > 0'
    kill -TSTP "$RACEWATCH_PID"
    wait_for_line "/proc/$RACEWATCH_PID/status" 'stopped'
    assert_text_unchanged
    kill -CONT "$RACEWATCH_PID"
    wait_until 60 is_probed
    interrupt "$RACE_FOUND"
}

follow_threads_without_uprobes() {
    start_target churn
    start_racewatch --budget 100% --no-uprobes
    wait_for 'confirmed != []'
    interrupt "$RACE_FOUND"
}

follow_forks() {
    start_target "$BUILD/bench/forks" threaded
    start_racewatch --budget 100%
    wait_for 'confirmed != []'
    kill -INT "$RACEWATCH_PID"
    assert_clean_exit "$RACE_FOUND"
    end_process "$TARGET_PID"
}

free_an_unloaded_library() {
    start_target plugin
    start_racewatch --budget 100%
    kill -USR1 "$TARGET_PID"
    wait_for 'confirmed != []'
    kill -USR2 "$TARGET_PID"
    wait_until 60 has_closed libplugin.so
    interrupt "$RACE_FOUND"
}

launch_go_until_it_exits() {
    rm "$RECORDING"
    start_process "${RACEWATCH_WRAPPER[@]}" "$RACEWATCH" record -o "$RECORDING" --budget 100% \
        --max-pause 200ms -- "$TARGETS/shapes" usage racy -background=false
    RACEWATCH_PID=$STARTED_PID
    wait_for 'confirmed != []'
    wait_until 120 is_ready_or_ended # before that, SIGTERM would kill it
    kill -TERM "$RACEWATCH_PID"
    assert_clean_exit "$RACE_FOUND"
}

recheck_the_workers_of_a_server() {
    mv "$RECORDING" go.data
    start_process "${RACEWATCH_WRAPPER[@]}" "$RACEWATCH" record -o "$RECORDING" --budget 100% -- "$TARGETS/prefork" racy 5
    RACEWATCH_PID=$STARTED_PID
    wait_for 'confirmed != []'
    kill -TERM "$RACEWATCH_PID"
    assert_clean_exit "$RACE_FOUND"

    start_target prefork racy 600
    start_process "${RACEWATCH_WRAPPER[@]}" "$RACEWATCH" record -o again.data --budget 100% -d 60s \
        --recheck "$RECORDING" -p "$TARGET_PID" --children
    RACEWATCH_PID=$STARTED_PID
    assert_clean_exit "$RACE_FOUND"
    run -66 "${RACEWATCH_WRAPPER[@]}" "$RACEWATCH" report --explain count_request again.data
    mv go.data "$RECORDING"
}

run_everything() {
    hold_park_suspend_and_leave
    RACEWATCH_UPROBES=tracefs hold_park_suspend_and_leave
    follow_threads_without_uprobes
    follow_forks
    free_an_unloaded_library
    launch_go_until_it_exits
    recheck_the_workers_of_a_server
}

@test "ASan and UBSan find nothing in whole runs, or in their reports" {
    use_build sanitized
    run_everything
    local format
    for format in text json html sarif pprof folded; do
        run -66 "$RACEWATCH" report --format "$format" -o "report.$format" "$RECORDING"
    done
}

@test "ThreadSanitizer finds nothing in whole runs" {
    use_build tsan
    run_everything
}
