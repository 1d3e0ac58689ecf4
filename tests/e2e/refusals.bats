#!/usr/bin/env bats
# What cannot be sampled gets one clear line, and an earlier recording is left as it was.
# bats file_tags=waits

load helpers

# refuses TEXT PID [WRAPPER...]: both record and check do, with the same words.
refuses() {
    echo earlier >"$RECORDING"
    assert_refused "$1" "${@:3}" "$RACEWATCH" record -p "$2" -o "$RECORDING" -d 1s
    [[ $(<"$RECORDING") == earlier && ! -e $RECORDING.old ]]
    run "${@:3}" "$RACEWATCH" check -p "$2"
    assert_status 1
    [[ $output == *"$1"* ]]
}

@test "no such pid" {
    refuses "no process" "$(($(</proc/sys/kernel/pid_max) - 1))"
}

@test "a thread's id" {
    start_target counter correct
    local threads=("/proc/$TARGET_PID/task/"*) thread
    for thread in "${threads[@]##*/}"; do ((thread == TARGET_PID)) || break; done
    refuses "thread" "$thread"
    [[ $output == *"$TARGET_PID"* ]]
}

@test "a kernel thread" {
    grep -qx kthreadd /proc/2/comm || skip "NOT TESTED: no kernel thread is visible here"
    refuses "kernel thread" 2
}

@test "a zombie" {
    start_process bash -c 'sleep 0.2 & echo "$!"; exec sleep 60'
    wait_for_line "$STARTED_LOG" '^[0-9]'
    wait_for_line "/proc/$(<"$STARTED_LOG")/status" zombie
    refuses "zombie" "$(<"$STARTED_LOG")"
}

@test "a 32-bit process" {
    start_target sleeper32
    refuses "32-bit" "$TARGET_PID"
}

@test "a traced process" {
    start_target counter correct
    start_process strace -o /dev/null -p "$TARGET_PID"
    wait_for_line "/proc/$TARGET_PID/status" "TracerPid:.$STARTED_PID"
    refuses "traced" "$TARGET_PID"
}

@test "missing privileges" {
    start_target counter correct
    refuses "missing privileges" "$TARGET_PID" setpriv --bounding-set=-all --inh-caps=-all
}

@test "no BTF" {
    start_target counter correct
    refuses "no BTF" "$TARGET_PID" \
        unshare --mount sh -c 'mount -t tmpfs none /sys/kernel/btf && exec "$@"' sh
}

@test "debug registers taken" {
    start_target counter correct
    start_tool take-debug-registers "$TARGET_PID"
    refuses "debug registers" "$TARGET_PID"
    assert_text_unchanged
}

@test "an unwritable output" {
    start_target counter correct
    assert_refused "missing/x.data" "$RACEWATCH" record -p "$TARGET_PID" -o missing/x.data -d 1s
    assert_refused "$PWD" "$RACEWATCH" record -p "$TARGET_PID" -o "$PWD" -d 1s
}

@test "a full disk ends the run, and the recording opens up to the cut" {
    start_target counter racy
    run bash -c 'set -o pipefail; prlimit --fsize=400 "$@" 2>&1 | cat' bash \
        "$RACEWATCH" record -p "$TARGET_PID" -o "$RECORDING" -d 60s
    assert_status 1
    [[ $output == *"$RECORDING"* ]]
    assert_text_unchanged
    assert_report '.complete | not'
}

@test "check passes a good target, and leaves it untouched" {
    start_target shapes tree correct
    run "$RACEWATCH" check -p "$TARGET_PID"
    assert_status 0
    [[ $output == *"Process $TARGET_PID can be sampled."* ]]
    assert_text_unchanged
    run "$RACEWATCH" check
    assert_status 0
}

@test "check says when the watchdog cannot be shielded from the OOM killer" {
    run -0 setpriv --bounding-set=-sys_resource "$RACEWATCH" check
    [[ $output == *warning*CAP_SYS_RESOURCE* ]]
}
