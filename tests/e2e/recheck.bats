#!/usr/bin/env bats
# record --recheck, with the detectors' own reports; and report --explain.
# shellcheck disable=SC2016 # the variables in single quotes are jq's
# shellcheck disable=SC2030,SC2031 # each test has its own variables

load helpers

# first_report SHAPE TEXT...: a report of -race for which `grep TEXT...` holds goes to SHAPE.log.
first_report() {
    for _ in {1..200}; do
        GORACE=halt_on_error=1 timeout 60 "$TARGETS/shapes-race" "$1" racy -background=false >"$1.log" 2>&1 || true
        grep -q 'WARNING: DATA RACE' "$1.log"
        ! grep -qz "${@:2}" "$1.log" || return 0
    done
    fail "-race never began with such a report"
}

# `lazy` has a second race, on the object that it publishes, and -race may meet that one first.
log_of() {
    first_report "$1" -v newJobTagger
}

# is_still_there SHAPE OPTIONS...: the run ends by itself as soon as it is.
is_still_there() {
    log_of "$1"
    start_target shapes "$1" racy
    record_for $((120 * SLOWDOWN)) --recheck "$1.log" "${@:2}"
    assert_status "$RACE_FOUND"
    assert_report '.rechecks | length == 1 and .[0].result == "still there"'
    assert_report '.rechecks[0].race as $id | any(confirmed[]; .id == $id) and .stats.elapsed_ns < 119e9'
    [[ $output == *"WARNING: DATA RACE"* && ${stderr:-} == *"Rechecked 1 race: 1 still there"* ]]
}

@test "a visitor that stores each child back" { is_still_there tree; }
@test "two writers at 100/s each" { is_still_there usage; }
@test "lazy initialisation" { is_still_there lazy; }
@test "a write every 2 s" { is_still_there setter; }
@test "a read every 2 s" { is_still_there rare-reader; }
@test "two writers at 1/s each, with long pauses" { is_still_there usage-slow "${LONG_PAUSES[@]}"; }
@test "50/s under a lock against 1/s without, with long pauses" { is_still_there overwrite "${LONG_PAUSES[@]}"; }
@test "a map, whose accesses are in the runtime" { is_still_there map --budget 10%; }

@test "a twin with a lock is not seen, and is now ordered" {
    log_of usage
    start_target shapes usage correct
    record_for 5 --recheck usage.log --fail-on inconclusive "${LONG_PAUSES[@]}"
    assert_status 0
    [[ ${stderr:-} == *"not seen, and now ordered"*"usage.go:14: ran, and was held "* ]]
    assert_report '.rechecks[0] | .result == "not seen" and .ordered and all(.sides[]; .holds > 4)'
}

@test "code that does not run, or is gone, is not exercised" {
    log_of setter
    sed 's/clampToBatchLimit/noSuchFunction/' setter.log >gone.log
    start_target shapes usage correct
    record_for 1 --recheck setter.log --recheck gone.log
    assert_status 0
    [[ ${stderr:-} == *": never ran"*"noSuchFunction setter.go:21: no longer in the binary"*"inconclusive"* ]]
    assert_report '[.rechecks[].result] == ["not exercised", "not exercised"] and .stats.holds == 0'
    run -67 "$RACEWATCH" report --fail-on inconclusive "$RECORDING"
}

@test "an object's set-up, which ends before another thread can reach it, is not exercised" {
    first_report lazy newJobTagger
    start_target shapes lazy racy
    record_for 1 --recheck lazy.log --fail-on inconclusive
    assert_status 67
    assert_report '[.rechecks[].result] == ["not exercised"]'
}

# later_build SED-SCRIPT: builds ./later, with setter.go changed.
later_build() {
    cp -r "$TARGET_SOURCES/go" source
    sed -i -e 's|^package main|&\n\n// A later release\n// has\n// moved everything.|' -e "$1" source/setter.go
    (cd source && CGO_ENABLED=0 go build -buildvcs=false -o ../later .)
}

@test "lines that have moved are found again, from a log and from a recording" {
    log_of setter
    start_target shapes setter racy
    record_for 60 --recheck setter.log
    mv "$RECORDING" first.data
    end_process "$TARGET_PID"

    later_build ''
    start_target ./later setter racy
    record_for 60 --recheck - < <(sed 's/^/2027-01-02T03:04:05.1234567Z > /; s/$/\r/' setter.log)
    assert_status "$RACE_FOUND"
    assert_report '[.rechecks[].result] == ["still there"]'
    record_for 60 --recheck first.data
    assert_status "$RACE_FOUND"
    assert_report '.rechecks[0] | .result == "still there" and all(.sides[]; .line_now == .line + 4)'
}

@test "a fix that makes both sides atomic is not seen" {
    log_of setter
    later_build 's/batchLimit = limit/atomic.StoreInt64(\&batchLimit, limit)/; s/:= batchLimit;/:= atomic.LoadInt64(\&batchLimit);/'
    start_target ./later setter racy
    record_for 6 --recheck setter.log --budget 10%
    assert_status 0
    assert_report '[.rechecks[].result] == ["not seen"]'
}

@test "ThreadSanitizer's reports, of C and of C++, by either compiler" {
    local compiler source target
    while read -r compiler source target; do
        "$compiler" -O1 -g -fsanitize=thread -pthread -D_GNU_SOURCE -I"$ROOT/user" -o tsan "$TARGET_SOURCES/$source"
        # shellcheck disable=SC2086 # the target has arguments
        TSAN_OPTIONS=halt_on_error=1 timeout 60 setarch -R ./tsan ${target#* } 2>tsan.log </dev/null || true
        # shellcheck disable=SC2086
        start_target $target </dev/null
        record_for 60 --recheck tsan.log --budget 10% </dev/null
        assert_report '[.rechecks[].result] == ["still there"]'
        end_process "$TARGET_PID"
    done <<'CASES'
gcc c/counter.c counter racy
clang c/heap.c heap-clang racy
g++ cpp/shapes.cc cpp-shapes counter racy
CASES
}

@test "the log of go test -race -json, against the tests" {
    cp -r "$ROOT/tests/suites/go/." .
    export GOFLAGS=-buildvcs=false
    run -1 go test -race -json ./cache
    echo "$output" >ci.log
    FIXED=1 run "$RACEWATCH" record -o "$RECORDING" --recheck ci.log "${LONG_PAUSES[@]}" -- go test -count=1 ./...
    assert_status 0
    assert_report 'all(.rechecks[]; .result == "not seen") and (.run.executable | endswith("/cache.test"))'
    until run "$RACEWATCH" record -o "$RECORDING" --recheck ci.log "${LONG_PAUSES[@]}" -- go test -count=1 ./... && ((status)); do
        ((++tries < 3)) || fail "missed $tries times"
    done
    assert_status "$RACE_FOUND"
    assert_report 'any(.rechecks[]; .result == "still there")'
}

@test "a file with no report in it is refused" {
    start_target shapes usage correct
    record_for 1
    echo 'ok example.com/shop 0.1s' >passed.log
    run -2 "$RACEWATCH" record -p "$TARGET_PID" --recheck passed.log
    [[ $output == *passed.log*report* ]]
    run -2 "$RACEWATCH" record -p "$TARGET_PID" --recheck "$RECORDING"
    [[ $output == *"has no race in it"* ]]
    run -2 "$RACEWATCH" record -p "$TARGET_PID" --recheck missing.log
    [[ $output == *"cannot open missing.log"* ]]
}

# explains PLACE TEXT
explains() {
    run -0 "$RACEWATCH" report --explain "$1" "$RECORDING"
    [[ $output == *"$2"* ]] || fail "of $1, expected: $2"
}

@test "--explain says how far each line got" {
    start_target shapes usage correct -background=false
    record_for 4 --budget 20% --exclude lazyTagger
    explains "usage.go:$(marked_line go/usage.go write)" 'times, shared, held '
    explains refreshUsage 'No hold showed a race'
    explains "./go/setter.go:$(marked_line go/setter.go write)" 'probed, not seen to run'
    explains '^main.compute$' 'no store that can be sampled'
    explains lazyTagger 'the options left it out'
    explains '^runtime.mallocgc$' 'never probed'
    assert_refused "matches no code" "$RACEWATCH" report --explain usage.go:3 "$RECORDING"
    assert_refused "earlier release" "$RACEWATCH" report --explain main "$ROOT/tests/released/22f8f00/recordings/go.data"

    record_for 1 --budget 0.1%
    explains '^encoding/base64.' 'not scanned'
}

@test "--explain of native code" {
    start_target counter correct
    record_for 3 --budget 20%
    explains "counter.c:$(marked_line c/counter.c write)" 'shared, held '
}
