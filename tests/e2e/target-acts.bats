#!/usr/bin/env bats
# Whatever the target does, racewatch samples on, or leaves with a clear message.
# shellcheck disable=SC2034 # RACEWATCH_WRAPPER is for the helpers

load helpers
load cgroups

cue() {
    kill -USR1 "$TARGET_PID"
    wait_for_line "$TARGET_LOG" '^acted' 60
}

# sample_restless ACT...: the act comes once probes are in.
sample_restless() {
    start_target restless "$@"
    start_racewatch --budget 20%
    wait_until 30 is_probed store_rarely
}

wait_for_race() {
    wait_for_report 'any(confirmed[].accesses[]; has_frame("count_request"))' 120
}

finish() {
    stop_racewatch
    assert_status "${1:-$RACE_FOUND}"
    assert_text_unchanged
    stop_target
}

require_two_cpus() {
    taskset -c 0 taskset -c 1 true || skip "NOT TESTED: CPUs 0 and 1 are not both ours"
}

@test "it exits, or is killed, while threads are parked" {
    local signal
    for signal in TERM KILL; do
        start_target signals
        start_racewatch --budget 100% --max-pause 2s
        wait_for_report '.stats.holds_parked > 0'
        kill -"$signal" "$TARGET_PID"
        wait_for_exit "$TARGET_PID"
        [[ $signal == KILL ]] || assert_status 0
        wait_for_exit "$RACEWATCH_PID"
        assert_status 0
        assert_report '.complete'
    done
}

@test "it execs another program" {
    sample_restless exec "$TARGETS/counter" racy
    kill -USR1 "$TARGET_PID"
    wait_for_race
    assert_report 'all(confirmed[].accesses[].stack[0]; .file | endswith("counter.c"))'
    finish
}

@test "it execs another program, which --start-time did not name" {
    start_target restless exec "$TARGETS/counter" racy
    start_racewatch --budget 20% --start-time "$(cut -d' ' -f22 "/proc/$TARGET_PID/stat")"
    wait_until 30 is_probed
    kill -USR1 "$TARGET_PID"
    wait_for_exit "$RACEWATCH_PID"
    assert_status 0
    assert_target_running
    assert_text_unchanged
}

@test "it execs itself" {
    sample_restless exec "$TARGETS/restless" nothing
    kill -USR1 "$TARGET_PID"
    wait_until 30 awk '/^ready/ { n++ } END { exit n != 2 }' "$TARGET_LOG"
    cue
    wait_for_race
    finish
}

@test "a grandchild that daemonizes is freed of the probes that it inherits" {
    sample_restless daemonize
    cue
    wait_for_line "$TARGET_LOG" '^daemon'
    wait_until 30 text_is_unchanged "$(awk '/^daemon/ { print $2 }' "$TARGET_LOG")"
    wait_until 30 is_probed store_rarely
    wait_for_race
    finish
}

finish_without_main() {
    grep -q 'main thread of process .* has ended' "$RACEWATCH_LOG"
    local threads=("/proc/$TARGET_PID/task/"*) thread
    for thread in "${threads[@]##*/}"; do ((thread == TARGET_PID)) || break; done
    text_is_unchanged "$thread"
    stop_target
    wait_for_exit "$RACEWATCH_PID"
    assert_status "$RACE_FOUND"
}

@test "it loses its main thread before racewatch comes" {
    start_target restless lose-main
    cue
    wait_for_line "/proc/$TARGET_PID/status" zombie
    start_racewatch --budget 20%
    wait_for_race
    finish_without_main
}

@test "it loses its main thread while it is sampled" {
    sample_restless lose-main
    cue
    wait_for_line "$RACEWATCH_LOG" 'main thread'
    wait_for_race
    wait_for_report ".races[0].count > $(report_query '.races[0].count') + 10" 120
    finish_without_main
}

@test "it runs a JIT" {
    start_target restless-jit jit
    start_racewatch --budget 20% --force-uprobes
    wait_until 30 is_probed store_rarely
    cue
    wait_for_race
    finish
}

@test "2,000 threads hide no race, and cost a few descriptors each at most" {
    sample_restless crowd 2000
    cue
    wait_for_race
    wait_for_report '.stats.threads > 2000'
    local descriptors=("/proc/$RACEWATCH_PID/fd/"*)
    ((${#descriptors[@]} < 3 * 2000))
    finish
}

@test "thousands of new threads a second hide no race" {
    sample_restless swarm
    cue
    wait_for_race
    finish
}

@test "past 8,192 threads racewatch leaves, and then refuses" {
    sample_restless crowd 8200
    cue
    wait_for_exit "$RACEWATCH_PID"
    assert_status 1
    grep -q 'samples at most 8192' "$RACEWATCH_LOG"
    assert_text_unchanged
    assert_refused 'has 8203 threads' "$RACEWATCH" record -p "$TARGET_PID" -o "$RECORDING" -d 1s
}

@test "on one CPU by affinity, a race is found by parking" {
    require_two_cpus
    start_target "$(command -v taskset)" -c 0 "$TARGETS/counter" racy
    expect_race 90 --budget 20%
    assert_report '.stats.holds_parked > 0'
}

@test "on one CPU, a thread is still never parked inside a Go string" {
    require_two_cpus
    start_target "$(command -v taskset)" -c 0 "$TARGETS/shapes" string racy
    start_racewatch --budget 20% --focus setLeader
    wait_for_report '.stats.holds > 50'
    assert_report '.stats.holds_parked == 0'
}

@test "put on one CPU by a cpuset while it is sampled" {
    require_two_cpus
    make_cgroup cpuset
    echo 1 >"$CGROUP/cpuset.cpus"
    echo 0 >"$CGROUP/cpuset.mems"
    sample_restless nothing
    echo "$TARGET_PID" >"$CGROUP/cgroup.procs"
    cue
    wait_for_race
    wait_for_report '.stats.holds_parked > 0'
    finish
}

@test "on the same one CPU as racewatch, which parks if the kernel lets it and else leaves" {
    require_two_cpus
    start_target "$(command -v taskset)" -c 0 "$TARGETS/counter" racy
    run taskset -c 0 "$RACEWATCH" record -p "$TARGET_PID" -o "$RECORDING" -d 120s --budget 20% \
        --halt-on-race
    if ((status != RACE_FOUND)); then
        assert_status 1
        [[ $output == *"have only CPU 0 between them"* ]]
    fi
    assert_text_unchanged
    stop_target
}

@test "under a CPU quota, holds are parks and the budget shrinks" {
    make_cgroup cpu
    set_in_cgroup cpu.cfs_quota_us 50000 cpu.max '50000 100000'
    start_target counter racy
    echo "$TARGET_PID" >"$CGROUP/cgroup.procs"
    start_racewatch --budget 20%
    wait_for_race
    wait_for_report '.stats.elapsed_ns > 4e9'
    finish
    assert_report '.stats | .holds_parked > 0 and .budget_ns < .elapsed_ns * 0.15'
}

@test "patched pages stay within the memory that its cgroup has left" {
    make_cgroup memory
    start_target shapes-large setter correct -background=false
    echo "$TARGET_PID" >"$CGROUP/cgroup.procs"
    leave_memory 1500
    record_for 3 --budget 100%
    assert_report '.stats | .stores_probed > 0 and .stores_probed < 20000'
    stop_target
}

@test "its limits are also found from a cgroup namespace that does not contain it" {
    make_cgroup cpu
    set_in_cgroup cpu.cfs_quota_us 50000 cpu.max '50000 100000'
    start_target counter racy
    echo "$TARGET_PID" >"$CGROUP/cgroup.procs"
    make_cgroup cpu
    RACEWATCH_WRAPPER=("${IN_CGROUP[@]}" unshare --cgroup)
    start_racewatch --budget 20%
    wait_for_report '.stats.holds_parked > 0' # only a quota makes parks of short holds
}

all_threads_are_stopped() {
    ! grep -q '^State:.[^T]' "/proc/$TARGET_PID/task/"*/status
}

no_thread_is_stopped() {
    ! grep -q '^State:.T' "/proc/$TARGET_PID/task/"*/status
}

# amid_parks COMMAND: runs it in each of many parks, which must go on afterwards. The target's stores
# have to be rare, since a busy one is parked only at its first run.
amid_parks() {
    start_racewatch --budget 100% --max-pause 200ms
    for _ in {1..15}; do
        wait_until 60 is_parked
        "$1"
    done
    wait_until 60 is_parked
    finish 0
}

stop_and_continue() {
    kill -STOP "$TARGET_PID"
    wait_until 20 all_threads_are_stopped
    sleep 0.1
    all_threads_are_stopped
    kill -CONT "$TARGET_PID"
    wait_until 20 no_thread_is_stopped
}

@test "parks neither undo nor prolong a SIGSTOP" {
    start_target shapes usage-slow correct
    amid_parks stop_and_continue
}

freeze_and_thaw() {
    freeze
    sleep 0.2
    thaw
}

@test "it is frozen and thawed amid parks" {
    make_cgroup freezer
    start_target shapes usage-slow correct
    echo "$TARGET_PID" >"$CGROUP/cgroup.procs"
    amid_parks freeze_and_thaw
}

@test "frozen together with racewatch, both go on afterwards" {
    make_cgroup unified
    RACEWATCH_WRAPPER=("${IN_CGROUP[@]}")
    start_target "$(command -v sh)" "${IN_CGROUP[@]:1}" "$TARGETS/restless" nothing
    start_racewatch --budget 20%
    wait_until 30 is_probed
    freeze
    sleep 2
    thaw
    cue
    wait_for_race
    finish
}

# Runs as the first process of a pid namespace, where it can choose the next pid.
reuse_pid() {
    "$1/turns-hot" >/dev/null &
    local pid=$! sampler
    sleep 0.2
    "$2" record -p "$pid" -o test.data &
    sampler=$!
    while "$1/text-diff" "$pid" >/dev/null; do sleep 0.05; done
    kill -TSTP "$sampler"
    until grep -q stopped "/proc/$sampler/status"; do sleep 0.05; done
    kill "$pid"
    wait "$pid"
    echo $((pid - 1)) >/proc/sys/kernel/ns_last_pid
    "$1/turns-hot" >/dev/null &
    (($! == pid))
    kill -CONT "$sampler"
    wait "$sampler"
    # A probe would have left a private copy of its page, even after it had gone.
    awk '/^[0-9a-f]+-/ { code = /r-xp/ } code && /^Anonymous/ && $2 { exit 1 }' "/proc/$pid/smaps"
}

@test "its pid goes to another run of the same program, which is left alone" {
    timeout --signal KILL $((60 * SLOWDOWN)) unshare --pid --kill-child --mount-proc \
        bash -ec "$(declare -f reuse_pid)"'; reuse_pid "$@"' bash "$TARGETS" "$RACEWATCH" 3>&-
    assert_report '.complete'
}

@test "a second racewatch is refused, from any namespace, until the first has gone" {
    sample_restless nothing
    local second=("$RACEWATCH" record -p "$TARGET_PID" -o second.data -d 1s)
    assert_refused "another racewatch is sampling" "${second[@]}"
    assert_refused "another racewatch is sampling" unshare --mount --net --ipc "${second[@]}"
    [[ ! -e second.data ]]
    is_probed store_rarely
    stop_racewatch KILL
    wait_until 30 "${second[@]}"
}

@test "two racewatches sample two processes of one binary" {
    RECORDING=$PWD/first.data
    sample_restless nothing
    local first_target=$TARGET_PID first_racewatch=$RACEWATCH_PID first_log=$TARGET_LOG
    RECORDING=$PWD/second.data
    sample_restless nothing
    cue
    wait_for_race
    finish

    RECORDING=$PWD/first.data
    TARGET_PID=$first_target RACEWATCH_PID=$first_racewatch TARGET_LOG=$first_log
    assert_report '.races == []'
    is_probed store_rarely
    cue
    wait_for_race
    finish
}
