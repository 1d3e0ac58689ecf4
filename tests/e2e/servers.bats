#!/usr/bin/env bats
# Debian's stripped servers under load. QUIET_SECONDS=300 makes the quiet runs the documented ones.

load helpers
load servers

@test "caddy's race on dynamic upstreams is confirmed at default settings" {
    start_caddy dynamic
    expect_race 240
    assert_report 'any(confirmed[].accesses[];
        .kind == "write" and (.stack[0].function | test("fillHost|provisionUpstream"))
        and has_frame("proxyLoopIteration") and has_frame("^net/http.*conn.*serve$")
        and .created_at[0].function == "net/http.(*Server).Serve")'
    assert_text_unchanged
    answers "http://127.0.0.1:$PORT/"
}

@test "caddy with static upstreams stays quiet" {
    start_caddy static
    expect_quiet "${QUIET_SECONDS:-$((10 * SLOWDOWN))}" --budget 20%
    assert_report '.stats.stores_held > 20'
    assert_text_unchanged
}

@test "etcd stays quiet" {
    start_etcd
    expect_quiet "${QUIET_SECONDS:-$((10 * SLOWDOWN))}" --budget 20%
    assert_report '.stats.stores_held > 20'
    assert_text_unchanged
}

# Stripped, so the two sides cannot be told from atomics, or from a load that was invented.
@test "memcached's unlocked globals are reported" {
    start_memcached
    start_racewatch --budget 40% --max-pause 20ms
    wait_for_report 'any(.races[].accesses; (map(.kind) | sort) == ["read", "write"]
        and all(.[]; .stack[0].module | endswith("/memcached")))' 180
    stop_racewatch
    assert_text_unchanged
    assert_target_running
}

@test "redis with I/O threads confirms nothing" {
    start_redis
    expect_quiet "${QUIET_SECONDS:-$((5 * SLOWDOWN))}" --budget 30%
    assert_report '.stats.stores_held > 20'
    redis-cli -h 127.0.0.1 -p "$PORT" info stats | grep -q '^io_threaded_writes_processed:[1-9]'
    assert_text_unchanged
}
