#!/usr/bin/env bats
# A process and its descendants.
# shellcheck disable=SC2016 # the variables in single quotes are jq's, or an inner shell's
# shellcheck disable=SC2030,SC2031 # each test has its own variables

load helpers

children_of() {
    cat "/proc/$1/task/$1/children"
}

# launch_server VARIANT SECONDS OPTIONS...: sets RACEWATCH_PID and RACEWATCH_LOG, and SERVER_PID.
launch_server() {
    start_tool "$RACEWATCH" record -o "$RECORDING" "${SLOW_OPTIONS[@]}" "${@:3}" -- "$TARGETS/prefork" "$1" "$2"
    RACEWATCH_PID=$STARTED_PID RACEWATCH_LOG=$STARTED_LOG
    SERVER_PID=$(pgrep --parent "$RACEWATCH_PID" --exact prefork)
}

teardown() {
    if [[ -n ${ORPHAN_PID:-} ]]; then kill "$ORPHAN_PID"; fi
    common_teardown
}

any_worker() {
    local worker
    for worker in $(children_of "$SERVER_PID"); do
        if "$@" "$worker"; then return; fi
    done
    return 1
}

no_worker() {
    ! any_worker "$@"
}

has_probes() {
    ! text_is_unchanged "$1" && [[ -s $LOGS/text-diff ]]
}

is_stopped_or_traced() {
    grep -qsE '^(State:.[tT]|TracerPid:.[1-9])' "/proc/$1/task/"*/status
}

@test "a race in the workers of a server that racewatch starts is found, and printed once" {
    launch_server racy 2 --budget 20%
    wait_for_report '.races[0].occurrences | length > 3' 60
    stop_racewatch TERM
    assert_status "$RACE_FOUND"
    assert_race_between count_request count_request
    assert_report '.complete and (.races | length) == 1'
    (($(grep -c '^WARNING: DATA RACE' "$RACEWATCH_LOG") == 1))
    grep -qE "^In $TARGETS/prefork \(pid [0-9]+\):" "$RACEWATCH_LOG"
}

@test "the same in one that is attached to, at default settings" {
    start_target prefork racy 6
    expect_race 120 --children
    assert_race_between count_request count_request
    stop_target
}

@test "without --children, or with --no-children, the workers are left alone, and the summary says so" {
    start_target prefork racy 6
    record_for 2 --fail-on inconclusive
    assert_status 67
    [[ ${stderr:-} == *"Add --children"* ]]

    launch_server racy 6 --no-children
    wait_for_report '.stats.elapsed_ns > 2e9'
    assert_report '(.processes | length) == 1 and .run.pid == $pid and .races == []' --argjson pid "$SERVER_PID"
}

@test "the twin is quiet, and its workers never see that they were stopped" {
    launch_server correct "$SLOWDOWN" --budget 60% # a worker must outlive the loading of its sampler
    wait_for_report '(.processes | length) >= 12' 60
    stop_racewatch TERM
    assert_status 0
    assert_report '.races == [] and .stats.holds > 100'
}

@test "workers that come and go share one budget" {
    start_target prefork correct 2
    record_for 20 --children --budget 4%
    assert_status 0
    # It may be ahead by its advance, and by the sampler that it has just started.
    assert_report '(.processes | length) >= 2 and (.stats | .cost_traps_ns + .cost_holds_ns + .cost_stalls_ns
        + .cost_switches_ns + .cost_own_ns + .loading_ns) < 0.04 * 30e9 + 0.5e9'
    stop_target
}

@test "killing any of racewatch's processes, or all, leaves no worker stopped or probed" {
    local whom victims
    for whom in main all follower; do
        launch_server correct 600 --budget 60%
        wait_until 30 any_worker has_probes
        case $whom in
        main) victims=$RACEWATCH_PID ;;
        all) victims="$RACEWATCH_PID $(pgrep --parent "$RACEWATCH_PID" '^(racewatch|rw-follower)$')" ;;
        follower) victims=$(pgrep --parent "$RACEWATCH_PID" --exact rw-follower) ;;
        esac
        # shellcheck disable=SC2086 # it is a list
        kill -KILL $victims
        ORPHAN_PID=$SERVER_PID
        if [[ $whom == follower ]]; then kill -KILL "$RACEWATCH_PID"; fi
        wait_until 10 no_worker has_probes
        no_worker is_stopped_or_traced
        (($(children_of "$SERVER_PID" | wc -w) == 3))
        kill "$SERVER_PID"
        ORPHAN_PID=
        assert_report '.complete | not'
    done
}

@test "the same while a worker waits for its sampler" {
    start_process "$RACEWATCH" record -o "$RECORDING" -- "$TARGETS/prefork" correct 600
    RACEWATCH_PID=$STARTED_PID
    until SERVER_PID=$(pgrep --parent "$RACEWATCH_PID" --exact prefork) && any_worker is_stopped_or_traced; do
        ((SECONDS < 600)) && is_running "$RACEWATCH_PID"
    done
    ORPHAN_PID=$SERVER_PID
    kill -KILL "$RACEWATCH_PID"
    wait_until 10 no_worker is_stopped_or_traced
    sleep 1
    wait_until 10 no_worker has_probes
    (($(children_of "$SERVER_PID" | wc -w) == 3))
}

@test "Ctrl-Z takes every worker's probes out, and fg puts them back" {
    start_target prefork correct 600
    SERVER_PID=$TARGET_PID
    start_racewatch --children --budget 60%
    wait_until 30 any_worker has_probes
    kill -TSTP "$RACEWATCH_PID"
    wait_until 30 grep -q '^State:.T' "/proc/$RACEWATCH_PID/status"
    no_worker has_probes
    kill -CONT "$RACEWATCH_PID"
    wait_until 30 any_worker has_probes
    stop_racewatch
    assert_status 0
    no_worker has_probes
}

@test "--name and --skip choose the programs" {
    local both='"$0"/counter correct & "$0"/memset correct & sleep 1; kill $(jobs -p); wait'
    run -0 "$RACEWATCH" record -o "$RECORDING" -- bash -c "$both" "$TARGETS"
    assert_report '.processes | map(.executable | sub(".*/"; "")) | sort == ["counter", "memset"]'
    run -0 "$RACEWATCH" record -o "$RECORDING" --name '^memset$' -- bash -c "$both" "$TARGETS"
    assert_report '.run.executable | endswith("/memset")'
    run -0 "$RACEWATCH" record -o "$RECORDING" --skip '^memset$' -- bash -c "$both" "$TARGETS"
    assert_report '.run.executable | endswith("/counter")'
}

@test "a program that is run again and again is sampled as the budget allows, and the rest are counted" {
    run "$RACEWATCH" record -o "$RECORDING" --fail-on inconclusive -- \
        bash -c 'for i in {1..40}; do timeout 0.02 "$0" correct >/dev/null; done; true' "$TARGETS/counter"
    assert_status 67
    assert_report '.stats.processes_missed > 10'
}

@test "a descendant that has dropped its privileges, or has been orphaned, is followed" {
    chmod a+rx "$BATS_RUN_TMPDIR" "$BATS_TEST_TMPDIR" . "$BATS_TEST_TMPDIR/.."
    cp "$TARGETS/counter" .
    run "$RACEWATCH" record -o "$RECORDING" --budget 20% -- \
        setpriv --reuid 65534 --clear-groups sh -c '(timeout 2 ./counter racy &); sleep 2.5'
    assert_report '(.run.executable | endswith("/counter")) and .races != []'
}
