#!/usr/bin/env bats
# racewatch record -- COMMAND

load helpers

launch() {
    run timeout --kill-after 10 120 "$RACEWATCH" record -o "$RECORDING" "$@" 3>&-
}

# A start-up race comes once, and a busy machine can make any one run miss it.
finds_at_start_up() {
    local found=0 missed=0
    while ((found < 5)); do
        launch "${LONG_PAUSES[@]}" -- "$@"
        if ((status == 0)); then
            ((++missed < 3)) || fail "missed $missed times, and found $found times"
        else
            assert_status "$RACE_FOUND"
            assert_race_between loadListenPort bindListenPort
            ((++found))
        fi
    done
}

@test "a race that happens once, in the first 100 ms, is found" {
    finds_at_start_up "$TARGETS/shapes" startup racy
}

@test "the same on a current Go, through exec" {
    require_current_go
    finds_at_start_up env "$TARGETS/current-shapes" startup racy
}

@test "its twin stays quiet" {
    launch "${LONG_PAUSES[@]}" -- "$TARGETS/shapes" startup correct
    assert_status 0
    assert_report '.races == [] and .stats.holds_parked > 0'
}

@test "--focus that does not fit the command is refused before it runs" {
    assert_refused "matches no function" \
        "$RACEWATCH" record -o "$RECORDING" --focus setChild -- touch ran
    [[ ! -e ran ]]
}

@test "the command's own failure is passed on" {
    launch -- sh -c 'exit 7'
    assert_status 7
    launch -- sh -c 'kill -SEGV $$'
    assert_status 139
    launch -- true
    assert_status 0
}

@test "the command keeps its input and output" {
    [[ $(echo hello | "$RACEWATCH" record -o "$RECORDING" -- cat 2>/dev/null) == hello ]]
}

@test "a command that cannot be started is refused" {
    assert_refused no-such-command "$RACEWATCH" record -o "$RECORDING" -- ./no-such-command
    [[ ! -e $RECORDING ]]
}

@test "a signal is passed on" {
    start_tool "$RACEWATCH" record -o "$RECORDING" -- \
        sh -c 'trap "exit 9" TERM; echo ready; while :; do sleep 0.1; done'
    kill -TERM "$STARTED_PID"
    wait_for_exit "$STARTED_PID"
    assert_status 9
}

@test "--halt-on-race stops recording and lets the command run to its end" {
    start_tool "$RACEWATCH" record -o "$RECORDING" --halt-on-race -- "$TARGETS/counter" racy
    wait_for_report '.complete and confirmed != []'
    is_running "$STARTED_PID"
    kill -TERM "$STARTED_PID"
    wait_for_exit "$STARTED_PID"
    assert_status "$RACE_FOUND"
}
