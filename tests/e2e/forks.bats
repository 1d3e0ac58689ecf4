#!/usr/bin/env bats
# What probes cost other processes than the target. `make bench` measures what that costs.

load helpers

@test "a server with one thread that forks for each request is left alone" {
    start_target "$BUILD/bench/forks" alone
    start_racewatch
    wait_for_report '.stats.single_thread_ns > 1e9' 30
    local look
    for ((look = 0; look < 20; look++)); do
        assert_text_unchanged
        sleep 0.1
    done
    if grep -qs perf_event <(readlink "/proc/$RACEWATCH_PID/fd/"*); then fail "it is watched"; fi
    stop_racewatch
    assert_status 0
    grep -q 'had one thread' "$RACEWATCH_LOG"
    stop_target
}

@test "such a server is left alone when racewatch starts it, too" {
    start_process "$RACEWATCH" record -o "$RECORDING" --no-children -- "$BUILD/bench/forks" alone
    wait_for_report '.stats | .single_thread_ns > 0 and .cost_stalls_ns > 0' 60
}

@test "sampling begins when a process that has forked starts its second thread" {
    start_target /usr/bin/python3 -uc '
import os, signal, threading, time
signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR1])
print("ready")
while not signal.sigpending():
    if not os.fork():
        time.sleep(0.05)
        os._exit(0)
    os.wait()
threading.Thread(target=time.sleep, args=[600]).start()
time.sleep(600)'
    start_racewatch
    wait_for_report '.stats.single_thread_ns > 0' 30
    assert_text_unchanged
    kill -USR1 "$TARGET_PID"
    wait_until 30 is_probed
}

@test "the code of a server that has forked is read only when it starts a thread, and then with care" {
    start_target /usr/bin/python3 -uc '
import ctypes, os, signal, threading, time
signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR1])
alive, _ = os.pipe()
if not os.fork():
    os.close(_)
    os.read(alive, 1)
    os._exit(0)
print("ready")
signal.sigwait([signal.SIGUSR1])
code = next(int(line.split("-")[0], 16) for line in open("/proc/self/maps") if " r-xp " in line)
assert ctypes.CDLL(None).mprotect(ctypes.c_void_p(code), 4096, 7) == 0
threading.Thread(target=time.sleep, args=[600]).start()
time.sleep(600)'
    start_racewatch
    wait_for_report '.stats.single_thread_ns > 0' 30
    assert_report '.stats.modules == 0'
    kill -USR1 "$TARGET_PID"
    wait_for_report '.stats | .modules > 0 and .runs_self_patching == 1' 30
    assert_text_unchanged
}

@test "with threads, what the forks lose is charged, and the race is still found" {
    start_target "$BUILD/bench/forks" threaded
    expect_race 120 --budget 20%
    assert_race_between tick tick

    record_for $((5 * SLOWDOWN)) --budget 20%
    # Each time that probes go in, a child is found with them within some milliseconds.
    assert_report '.stats | .forks > 0 and .cost_stalls_ns > .cost_traps_ns + .cost_holds_ns'
    stop_target
}

probes_are() {
    text_is_unchanged || true
    test "$(wc -l <"$LOGS/text-diff")" "$@"
}

@test "tripwires go while other processes keep loading the same file" {
    cp "$TARGETS/cold" .
    start_target ./cold
    start_racewatch --budget 20%
    wait_until 60 probes_are -ge 4000
    start_process /usr/bin/python3 -c '
import mmap, time
while True:
    with open("cold", "rb") as file:
        mmap.mmap(file.fileno(), 0, mmap.MAP_PRIVATE, mmap.PROT_READ | mmap.PROT_EXEC).close()
    time.sleep(0.001)'
    wait_until 60 probes_are -lt 2000
    end_process "$STARTED_PID"
    wait_until 60 probes_are -ge 3000
}
