#!/usr/bin/env bats
# Uprobes through tracefs, as on a kernel without uprobe_multi.

load helpers
load servers

export RACEWATCH_UPROBES=tracefs

# in_tracefs COMMAND...: runs it in a mount that nobody else sees.
in_tracefs() {
    unshare --mount sh -c 'mount -t tracefs none /sys/kernel/tracing &&
        cd /sys/kernel/tracing && exec "$@"' sh "$@"
}

# Sets GROUP to that of the running racewatch, which has locked the byte of that number.
find_group() {
    local fd
    fd=$(find "/proc/$RACEWATCH_PID/fd" -ignore_readdir_race -lname '*/uprobe_events' -printf %f)
    GROUP=racewatch_$(awk '/^lock:/ { print $NF }' "/proc/$RACEWATCH_PID/fdinfo/$fd")
    [[ $GROUP =~ ^racewatch_[0-9]+$ ]] || fail "racewatch has claimed no group"
}

group_exists() {
    in_tracefs cat uprobe_events | grep -c "^p:$GROUP/" >/dev/null
}

group_is_gone() {
    ! group_exists
}

start_with_a_tripwire() {
    start_target turns-hot
    start_racewatch
    wait_until 30 is_probed store_turning_hot
    find_group
    group_exists
}

@test "check names the method, and one that is unknown is refused" {
    run -0 "$RACEWATCH" check
    [[ $output == *"uprobes, through tracefs"* ]]
    start_target counter correct
    RACEWATCH_UPROBES=magic assert_refused "must be multi or tracefs" \
        "$RACEWATCH" record -p "$TARGET_PID" -o "$RECORDING" -d 1s
}

@test "caddy's race is confirmed" {
    start_caddy dynamic
    expect_race 240
    assert_report 'any(confirmed[].accesses[];
        .kind == "write" and (.stack[0].function | test("fillHost|provisionUpstream")))'
    assert_text_unchanged
}

@test "the survey of caddy goes on past stores that share a probe" {
    start_caddy static
    start_racewatch --budget 30%
    wait_for_report '.stats.stores_probed > 1500' 120
}

@test "only the target is probed, and nothing stays defined after it" {
    start_target turns-hot
    local bystander=$TARGET_PID
    start_with_a_tripwire
    text_is_unchanged "$bystander"
    start_tool turns-hot
    text_is_unchanged "$STARTED_PID"
    stop_racewatch
    assert_status 0
    assert_text_unchanged
    group_is_gone
}

@test "a tripwire that turns hot is taken out" {
    start_with_a_tripwire
    kill -USR1 "$TARGET_PID"
    wait_for_report '.stats | .stores_run > 0 and .elapsed_ns > 4e9'
    stop_racewatch
    assert_report '.stats | .cost_traps_ns > 0 and .cost_traps_ns < .elapsed_ns / 5'
    stop_target
}

@test "a few batches stand at once, and rotate" {
    start_target shapes-large setter correct
    start_racewatch --budget 50%
    wait_for_report '.stats.stores_probed > 16 * 128' 120
    find_group
    local events
    events=$(in_tracefs ls "events/$GROUP" | grep -c ^batch_)
    ((events <= 16))
}

@test "a forked child is freed of the probes that it inherits" {
    start_target forker
    start_racewatch --budget 20% # the probes come back once the child's loss has been paid for
    wait_until 30 is_probed store_cold_in_parent
    kill -USR1 "$TARGET_PID"
    wait_for_line "$TARGET_LOG" '^child'
    wait_until 30 text_is_unchanged "$(awk '/^child/ { print $2 }' "$TARGET_LOG")"
    wait_until 30 is_probed store_cold_in_parent
}

@test "the janitor removes what a killed or stopped racewatch has defined" {
    local signal
    for signal in KILL STOP; do
        start_with_a_tripwire
        stop_racewatch "$signal"
        wait_until 30 text_is_unchanged
        wait_until 30 group_is_gone
        stop_target
    done
}

@test "without a janitor the probes still go, and the next racewatch removes their definitions" {
    start_with_a_tripwire
    local janitor
    janitor=$(pgrep --parent "$RACEWATCH_PID" --exact rw-janitor)
    kill -KILL "$janitor"
    stop_racewatch KILL
    wait_until 30 text_is_unchanged
    group_exists
    record_for 1
    group_exists # for all that it knows, the last owner is still closing them
    start_racewatch
    wait_until 60 group_is_gone
}

@test "a second racewatch leaves the first one's probes alone" {
    start_with_a_tripwire
    local first=$TARGET_PID
    start_target counter racy
    expect_race 90 --budget 10%
    TARGET_PID=$first
    is_probed store_turning_hot
    group_exists
}
