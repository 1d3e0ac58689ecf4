#!/usr/bin/env bats
# --cgroup and --name.
# shellcheck disable=SC2016 # the variables in single quotes are jq's
# shellcheck disable=SC2154 # bats sets $stderr
# bats file_tags=waits

load helpers
load containers

# NAME is in the name of no process but this test's.
setup() {
    common_setup
    NAME=t$(test_cgroup | tail -c 12)
    cp "$TARGETS/counter" "$NAME"
    RECORDING=$PWD/recordings
}

teardown() {
    containers_teardown
    common_teardown
}

record_several() {
    run --separate-stderr timeout --kill-after 10 180 "$RACEWATCH" record -o "$RECORDING" --budget 20% "$@" 3>&-
}

# start_pair [MODE]: sets RACY, and OTHER, which is correct by default.
start_pair() {
    start_target "./$NAME" "${1:-correct}"
    OTHER=$TARGET_PID
    start_target "./$NAME" racy
    RACY=$TARGET_PID
}

start_sampling() {
    start_process "$RACEWATCH" record --name "^$NAME\$" -o "$RECORDING" --budget 20%
    RACEWATCH_PID=$STARTED_PID
    RACEWATCH_LOG=$STARTED_LOG
    wait_until 60 has_probes "$RACY"
    wait_until 60 has_probes "$OTHER"
}

has_probes() {
    ! text_is_unchanged "$1"
}

both_are_unchanged() {
    text_is_unchanged "$RACY" && text_is_unchanged "$OTHER"
}

is_stopped() {
    grep -q '^State:.T' "/proc/$1/status"
}

both_have_races() {
    (($(grep -c '^WARNING: DATA RACE' "$RACEWATCH_LOG") == 2))
}

@test "--name samples each match, and the first race halts them all" {
    start_pair
    record_several --name "^$NAME\$" --halt-on-race
    assert_status "$RACE_FOUND"
    [[ $output == "In $PWD/$NAME (pid $RACY):"*"WARNING: DATA RACE"* && $output != *"pid $OTHER"* ]]
    [[ $stderr == *"Sampled 2 of 2 processes"* && -f $RECORDING/$NAME-$OTHER.data ]]
    both_are_unchanged
}

@test "the folder is reported as one, with a shared race once" {
    start_pair racy
    start_sampling
    wait_until 120 both_have_races
    stop_racewatch TERM
    assert_status "$RACE_FOUND"
    assert_report '(confirmed | length) == 1 and (.processes | length) == 2'
}

@test "--cgroup takes what is below it, and leaves a neighbour with a longer name alone" {
    make_rootfs app "$TARGETS/counter"
    start_container_target neighbour app --cgroup pods2/a -- counter racy
    start_container_target b app --cgroup pods/b -- counter correct
    local first=$TARGET_PID folder
    start_container_target c app --cgroup pods/c/d -- counter correct
    folder=$(find /sys/fs/cgroup{,/*}"$(test_cgroup)/pods" -maxdepth 0 2>/dev/null | head -n 1)
    for path in "$(test_cgroup)/pods" "$folder/"; do
        record_several --cgroup "$path" -d 1s
        assert_status 0
        [[ $(printf '%s\n' "$RECORDING"/*.data) == "$(printf '%s\n' "$RECORDING"/counter-{"$first","$TARGET_PID"}.data | sort)" ]]
    done
    assert_refused "in that cgroup has a name" "$RACEWATCH" record --cgroup "$(test_cgroup)" --name "$NAME"
}

@test "one that is refused does not stop the others, but all are a failure" {
    cp "$TARGETS/sleeper32" "$NAME-32"
    start_process "./$NAME-32"
    wait_until 30 grep -q "$NAME" "/proc/$STARTED_PID/comm"
    record_several --name "^$NAME" -d 1s
    assert_status 1
    [[ $stderr == *"32-bit"*"none of the processes"* ]]

    start_target "./$NAME" racy
    record_several --name "^$NAME" --halt-on-race
    assert_status "$RACE_FOUND"
    [[ $stderr == *"Skipped $PWD/$NAME-32"*"32-bit"*"Sampled 1 of 2"* ]]
}

@test "racewatch and its ancestors are never chosen" {
    cp "$(command -v bash)" "$NAME-sh"
    cp "$RACEWATCH" "$NAME-rw"
    assert_refused "no process to sample" "./$NAME-sh" -c '"$0" record --name "^$1"; exit $?' "./$NAME-rw" "$NAME"
    [[ ! -e racewatch.d ]]
}

@test "the run ends with its last target" {
    start_pair
    start_sampling
    end_process "$RACY"
    wait_for_line "$RACEWATCH_LOG" "^Found .*pid $RACY"
    is_running "$RACEWATCH_PID"
    end_process "$OTHER"
    wait_for_exit "$RACEWATCH_PID"
    grep -q "Sampled 2 of 2" "$RACEWATCH_LOG"
}

@test "SIGTSTP takes the probes out of all, and SIGKILL ends the samplers too" {
    start_pair
    start_sampling
    kill -TSTP "$RACEWATCH_PID"
    wait_until 60 is_stopped "$RACEWATCH_PID"
    wait_until 30 both_are_unchanged
    kill -CONT "$RACEWATCH_PID"
    wait_until 60 has_probes "$RACY"
    wait_until 60 has_probes "$OTHER"
    kill -KILL "$RACEWATCH_PID"
    RECORDING=$RECORDING/$NAME-$RACY.data wait_for_report .complete
    RECORDING=$RECORDING/$NAME-$OTHER.data wait_for_report .complete
    both_are_unchanged
}

@test "a sampler that is killed fails the run, and the other goes on" {
    start_pair
    start_sampling
    local first
    read -r first _ <"/proc/$RACEWATCH_PID/task/$RACEWATCH_PID/children" || true
    kill -KILL "$first"
    wait_for_line "$RACEWATCH_LOG" "^Lost the sampler of"
    stop_racewatch
    assert_status 1
    grep -q '^Found ' "$RACEWATCH_LOG"
}

@test "a file is not taken for the folder, and a pid that has been reused is refused" {
    start_target "./$NAME" correct
    echo precious >file
    assert_refused "not a folder" "$RACEWATCH" record --name "^$NAME\$" -o file
    [[ $(<file) == precious ]]

    local ticks
    ticks=$(cut -d' ' -f22 "/proc/$TARGET_PID/stat")
    assert_refused "now another's" "$RACEWATCH" record -p "$TARGET_PID" --start-time $((ticks - 1))
    record_for 1 --start-time "$ticks"
    assert_status 0
}
