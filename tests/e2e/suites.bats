#!/usr/bin/env bats
# Test suites under racewatch. The commands are those of docs/testing.md, as it has them.
# shellcheck disable=SC2016 # the variables in single quotes are jq's
# shellcheck disable=SC2030,SC2031 # each test has its own variables

load helpers

setup() {
    common_setup
    cp -r "$ROOT/tests/suites/." .
    local rustc=${RUSTC_CURRENT:-$BUILD/rust-current/bin/rustc}
    PATH=$BUILD:${rustc%/*}:$PATH
    export GOFLAGS=-buildvcs=false CARGO_NET_OFFLINE=true MAKEFLAGS=
}

# documented TEXT: runs the example that has it.
documented() {
    local command
    command=$(grep -m1 -E "^ +(run: )?sudo.* racewatch .*$1" "$ROOT/docs/testing.md") ||
        fail "docs/testing.md has no example with $1" || return
    RECORDING=$PWD/racewatch.data
    run timeout --kill-after 10 300 bash -c "racewatch ${command#* racewatch }" 3>&-
}

# A test of 50 ms can be missed on a busy machine. Without its bug, it must pass every time.
finds_and_then_passes() {
    local found=0 missed=0
    FIXED=1 documented "$1"
    assert_status 0
    assert_report '.races == [] and .stats.holds > 0'
    while ((found < 3)); do
        documented "$1"
        if ((status == 0)); then
            ((++missed < 3)) || fail "missed $missed times, and found $found times"
        else
            assert_status "$RACE_FOUND"
            ((++found))
        fi
    done
}

@test "go test: the race is found in its package, with its test, and the toolchain is left alone" {
    cd go
    finds_and_then_passes 'go test'
    [[ $output == *"/cache.test (pid "*"Test: TestTwoClients (the last to have begun)"* ]]
    assert_report '.races[0].test == "TestTwoClients"
        and (.processes[.races[0].process].executable | endswith("/cache.test"))
        and ([.processes[].executable | sub(".*/"; "")] | sort) == ["cache.test", "codec.test", "queue.test"]'

    # Those binaries are gone by now.
    run "$RACEWATCH" report --explain cache/cache.go:35 "$RECORDING"
    [[ $output == *"(*Cache).Get "*"store: scanned, probed, ran at least "*"It is in a race"* ]]
}

@test "go test: a race in the last of many tests is found too" {
    cd go
    sed 's/^package queue/package cache/' queue/queue.go >cache/queue.go
    sed 's/^package queue/package cache/' queue/queue_test.go >cache/a_test.go
    printf 'func TestAgain%s(t *testing.T) { TestProducers(t) }\n' {1..15} >>cache/a_test.go
    rm -r codec queue
    finds_and_then_passes 'go test'
}

@test "make check: only the test that has threads is sampled" {
    cd make
    finds_and_then_passes 'make check'
    assert_race_between cache_get cache_get
    assert_report '.processes | map(.executable | sub(".*/"; "")) == ["clients-test"]'
}

@test "ctest, with the race in a shared library" {
    cd make
    cmake -S . -B build -DCMAKE_BUILD_TYPE=RelWithDebInfo >"$LOGS/cmake"
    cmake --build build >>"$LOGS/cmake"
    finds_and_then_passes ctest
    assert_race_between cache_get cache_get
}

@test "cargo test" {
    command -v cargo >/dev/null || [[ ${CI:-} == true ]] || skip "NO CARGO: install micromamba, then run make test"
    cd cargo
    finds_and_then_passes 'cargo test'
    assert_race_between Cache::get two_clients
}

@test "the CI job fails for a race, and for tests that were cached" {
    cd go
    FIXED=1 go test ./... >/dev/null
    FIXED=1 run "$RACEWATCH" record --fail-on inconclusive -o "$RECORDING" -- go test ./...
    assert_status 67
    [[ $output == *"no process was sampled"*"were not cached"* ]]
    run -67 "$RACEWATCH" report --fail-on inconclusive "$RECORDING"
    run -0 "$RACEWATCH" report "$RECORDING"

    until documented '--fail-on inconclusive' && ((status == RACE_FOUND)); do
        ((++tries < 3)) || fail "the exit status is $status"
    done
    documented 'format sarif'
    jq --exit-status '.runs[0].results | length == 1' races.sarif
}

@test "--focus samples the processes that have that code, and fails if none has" {
    cd go
    run "$RACEWATCH" record -o "$RECORDING" --focus shop/queue --focus no-such-code --exclude nor-this -- go test -count=1 ./...
    assert_status 0
    assert_report '.processes | map(.executable | sub(".*/"; "")) == ["queue.test"]'
    run -1 "$RACEWATCH" record -o "$RECORDING" --focus no-such-code -- go test -count=1 ./codec
    [[ $output == *"ok "*"'no-such-code' matches no function"* ]]
}

@test "a program that is over within a millisecond of its second thread is caught" {
    make -s -C make once-test
    until run "$RACEWATCH" record -o "$RECORDING" "${LONG_PAUSES[@]}" -- sh -c 'make/once-test; true' && ((status)); do
        ((++tries < 6)) || fail "missed $tries times"
    done
    assert_status "$RACE_FOUND"
    assert_race_between finish finish
}
