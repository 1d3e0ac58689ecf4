#!/usr/bin/env bats
# Whatever befalls racewatch, its target runs on and is freed. scripts/torture times that.
# shellcheck disable=SC2034 # RACEWATCH_WRAPPER is for the helpers

load helpers
load cgroups

is_gone() {
    ! grep -qs '^State:.[^Z]' "/proc/$1/status"
}

find_watchdog() {
    WATCHDOG_PID=$(pgrep --parent "$RACEWATCH_PID" --exact rw-watchdog)
}

has_more_tasks_than() {
    (($(<"$CGROUP/pids.current") > $1))
}

# Every probe and watchpoint belongs to a descriptor of one of the two.
assert_target_freed() {
    wait_for_exit "$RACEWATCH_PID" "${1:-20}"
    wait_until 20 is_gone "$WATCHDOG_PID"
    if is_parked; then fail "a thread is still traced"; fi
    assert_text_unchanged
}

start_with_tripwire() {
    start_target turns-hot
    start_racewatch
    wait_until 30 is_probed store_turning_hot
    find_watchdog
}

# survives COMMAND...: run as a probe turns hot, amid spins, and in a park.
survives() {
    start_with_tripwire
    "$@"
    kill -USR1 "$TARGET_PID"
    assert_target_freed
    stop_target
    thaw

    start_target counter correct
    start_racewatch --budget 100% --max-pause 5ms
    wait_for_report '.stats.holds > 10'
    find_watchdog
    "$@"
    assert_target_freed
    stop_target
    thaw

    start_target signals
    start_racewatch --budget 100% --max-pause 2s
    wait_for_report '.stats.holds_parked > 0'
    find_watchdog
    wait_until 60 is_parked
    "$@"
    assert_target_freed
    stop_target
}

signal_racewatch() {
    kill -"$1" "$RACEWATCH_PID"
}

signal_group() {
    kill -"$1" -- -"$RACEWATCH_PID"
}

@test "SIGKILL" {
    survives signal_racewatch KILL
}

@test "SIGSTOP" {
    survives signal_racewatch STOP
    grep -q 'stopped with probes attached' "$RACEWATCH_LOG"
}

@test "SIGKILL for its whole process group" {
    RACEWATCH_WRAPPER=(setsid)
    survives signal_group KILL
}

@test "SIGSTOP for its whole process group" {
    RACEWATCH_WRAPPER=(setsid)
    survives signal_group STOP
}

ctrl_z_then_kill() {
    signal_racewatch TSTP
    wait_for_line "/proc/$RACEWATCH_PID/status" 'State:.*stopped'
    if is_parked; then fail "a thread is parked while racewatch is suspended"; fi
    assert_text_unchanged
    signal_racewatch KILL
}

@test "Ctrl-Z" {
    survives ctrl_z_then_kill
}

@test "its cgroup is frozen" {
    make_cgroup unified
    RACEWATCH_WRAPPER=("${IN_CGROUP[@]}")
    survives freeze
    grep -q 'frozen with probes attached' "$RACEWATCH_LOG"
}

@test "its cgroup is frozen by version 1, which holds back even SIGKILL" {
    make_cgroup freezer
    [[ -e $CGROUP/freezer.state ]] || skip "NOT TESTED: no version 1 freezer is mounted"
    RACEWATCH_WRAPPER=("${IN_CGROUP[@]}")
    survives freeze
    grep -q 'frozen with probes attached' "$RACEWATCH_LOG"
}

@test "frozen along with its watchdog, it says so when it thaws, and samples on" {
    make_cgroup unified
    RACEWATCH_WRAPPER=("${IN_CGROUP[@]}")
    start_with_tripwire
    echo "$WATCHDOG_PID" >"$CGROUP/cgroup.procs"
    freeze
    sleep 2
    thaw
    wait_for_line "$RACEWATCH_LOG" 'frozen for [0-9.]+ s'
    stop_racewatch
    assert_status 0
}

@test "frozen where its watchdog may not leave, as in a container, the kernel ends both" {
    make_cgroup unified
    # shellcheck disable=SC2016 # the variables are the inner shell's
    RACEWATCH_WRAPPER=("${IN_CGROUP[@]}" unshare --mount
        sh -c 'mount -o remount,bind,ro "${0%/*}" && exec "$@"' "$CGROUP")
    survives freeze
    if grep -q watchdog "$RACEWATCH_LOG"; then fail "the watchdog was not frozen"; fi
}

@test "killing its cgroup ends the watchdog too, even a stopped one" {
    make_cgroup unified
    RACEWATCH_WRAPPER=("${IN_CGROUP[@]}")
    start_with_tripwire
    kill -STOP "$WATCHDOG_PID"
    echo 1 >"$CGROUP/cgroup.kill"
    assert_target_freed
}

run_out_of_memory() {
    leave_memory 8192
    "${IN_CGROUP[@]}" prlimit --as=1000000000 tail /dev/zero || true
    leave_memory 1000000
}

@test "it is killed for lack of memory in its cgroup" {
    make_cgroup memory
    RACEWATCH_WRAPPER=("${IN_CGROUP[@]}")
    survives run_out_of_memory
}

@test "it leaves most of a limit on threads to the target, and still sweeps all the code" {
    make_cgroup pids
    echo 100 >"$CGROUP/pids.max"
    RACEWATCH_WRAPPER=("${IN_CGROUP[@]}")
    start_target cold
    start_racewatch --budget 50%
    wait_for_report '.stats.stores_probed >= 4000' 120
    (($(<"$CGROUP/pids.current") < 40))
}

@test "it says when it can start no thread, and sweeps on when it can" {
    make_cgroup pids
    RACEWATCH_WRAPPER=("${IN_CGROUP[@]}")
    start_target shapes-large setter correct
    start_racewatch --budget 20%
    wait_until 30 is_probed
    echo 1 >"$CGROUP/pids.max"
    wait_until 60 grep -q 'cannot place probes: Resource temporarily unavailable' "$RACEWATCH_LOG"
    local tasks
    tasks=$(<"$CGROUP/pids.current")
    echo max >"$CGROUP/pids.max"
    wait_until 60 has_more_tasks_than "$tasks"
    stop_racewatch
    assert_status 0
    assert_text_unchanged
    stop_target
}

@test "an allocation fails" {
    # Or what malloc has to spare can last for the whole run.
    RACEWATCH_WRAPPER=(env GLIBC_TUNABLES=glibc.malloc.mmap_threshold=0)
    # libdw does not check all of its allocations.
    start_target shapes-stripped setter correct
    start_racewatch --budget 20%
    wait_until 30 is_probed
    find_watchdog
    prlimit --pid "$RACEWATCH_PID" --data=4096
    assert_target_freed 60
    assert_status 1
    grep -q 'out of memory' "$RACEWATCH_LOG"
    stop_target
}

@test "its main loop blocks: the probes go, and come back when it does" {
    start_with_tripwire
    start_tool stop-thread "$RACEWATCH_PID"
    wait_until 20 text_is_unchanged
    end_process "$STARTED_PID"
    wait_until 30 is_probed store_turning_hot
    stop_racewatch
    assert_status 0
}

@test "its main loop never comes back" {
    start_with_tripwire
    start_tool stop-thread "$RACEWATCH_PID"
    kill -USR1 "$TARGET_PID"
    wait_until 20 text_is_unchanged
    kill -STOP "$TARGET_PID" # it would only burn CPU for the half minute
    assert_target_freed 120
    grep -q 'hung with probes attached' "$RACEWATCH_LOG"
    kill -CONT "$TARGET_PID"
    stop_target
}

@test "its watchdog is killed" {
    start_with_tripwire
    kill -KILL "$WATCHDOG_PID"
    assert_target_freed
    assert_status 1
    grep -q 'rw-watchdog, was killed' "$RACEWATCH_LOG"
}

probes_exceed() {
    ! text_is_unchanged && (($(wc -l <"$LOGS/text-diff") > $1))
}

# How long that takes is for `make bench-footprint`.
@test "no thread has two batches of probes to remove, should the watchdog be killed too" {
    start_target cold
    start_racewatch --budget 80%
    wait_until 60 probes_exceed 800
    find_watchdog
    local task links
    for task in "/proc/$RACEWATCH_PID/task/"*; do
        links=$(cat "$task/fdinfo/"* 2>/dev/null | grep -c '^link_type:.uprobe_multi') || true
        ((links <= 2)) || fail "$task has $links links, and not just one and its backstop"
    done
    kill -KILL "$WATCHDOG_PID" "$RACEWATCH_PID"
    assert_target_freed
    stop_target
}

@test "a short torture leaves no trace" {
    BUILD=$BUILD "$ROOT/scripts/torture" 14 1 3>&-
}
