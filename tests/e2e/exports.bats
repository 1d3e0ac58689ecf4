#!/usr/bin/env bats
# Real recordings, exported and read back by perf and pprof.
# bats file_tags=waits

load helpers
load servers

GO_FUNCTION='main.(*diskRoot).refreshUsage'
CPP_FUNCTION='server::Queue::count'

# export_as FORMAT: writes ./FORMAT.out.
export_as() {
    run --separate-stderr "$RACEWATCH" report --format "$1" -o "$1.out" "$RECORDING"
    assert_status "$RACE_FOUND"
}

# prints TEXT COMMAND...: the command succeeds, and its output has the text.
prints() {
    run --separate-stderr "${@:2}"
    [[ $status == 0 && $output == *"$1"* ]] || fail "${*:2} lacks $1: $output ${stderr:-}"
}

perf_reads() {
    perf "$@" -i perf.out --symfs perf.out.symfs
}

record_race() {
    start_target "$@" racy
    expect_race 90 --budget 20%
}

# perf_names FUNCTION FILE MARK: with its line, its caller, its thread and the address written.
perf_names() {
    local address thread caller line
    line=$(marked_line "$2" "$3")
    read -r address thread < <(report_query 'confirmed[0].accesses[1] | "\(.address) \(.thread)"')
    caller=$(report_query '[confirmed[0].accesses[1].stack[] | select(.inlined | not)][1].function')
    export_as perf
    prints "[.] $1" perf_reads report --stdio --no-children
    prints "$(basename "$2"):$line" perf_reads report --stdio --no-children --sort srcline
    prints " $1+0x" perf_reads script
    [[ $output == *" $thread "* && $output == *" $caller+0x"* ]]
    prints "[.] $1" perf_reads mem report --stdio
    [[ $output == *"$(printf 0x%016x "$address")"* ]]
}

# perf_annotates FUNCTION: the samples fall on an instruction that writes to memory.
perf_annotates() {
    prints "<$1>:" perf_reads annotate --stdio --symbol "$1"
    grep -E '^ +[1-9][0-9]*\.[0-9]+ +: +[0-9a-f]+: +(mov|add|inc).*\(%r[a-z0-9]+\)$' <<<"$output"
}

# others_name FUNCTION FILE MARK
others_name() {
    export_as pprof
    prints " $1" go tool pprof -top pprof.out
    prints "$2:$(marked_line "$2" "$3")" go tool pprof -top -lines pprof.out
    prints "race: $3" go tool pprof -source_path / -list . pprof.out
    prints "$(report_query 'confirmed[0].id')" go tool pprof -tags pprof.out
    export_as folded
    prints ";$1;[write" grep -E '^confirmed;.* [1-9][0-9]*$' folded.out
}

# every_reader_finds FUNCTION FILE MARK
every_reader_finds() {
    perf_names "$@"
    perf_annotates "$1"
    others_name "$@"
}

@test "every reader finds a race in Go" {
    record_race shapes usage
    every_reader_finds "$GO_FUNCTION" go/usage.go write
    prints "[.] $GO_FUNCTION" perf report --stdio -i perf.out
}

@test "every reader finds a race in stripped Go" {
    record_race shapes-stripped usage
    every_reader_finds "$GO_FUNCTION" go/usage.go write
}

@test "every reader finds a race in stripped Go with a build id" {
    record_race current-shapes-stripped usage
    every_reader_finds "$GO_FUNCTION" go/usage.go write
}

@test "every reader finds a race in C++" {
    record_race cpp-shapes counter
    every_reader_finds "$CPP_FUNCTION" cpp/shapes.cc count
    prints "$(readelf -n "$TARGETS/cpp-shapes" | awk '/Build ID/ { print $3 }')" \
        perf buildid-list -i perf.out
    # Without the folder, perf reads the binary itself.
    prints "served++;" perf annotate --stdio -i perf.out
}

@test "perf names stripped caddy's fillHost, with the command that racewatch prints" {
    start_caddy dynamic
    start_racewatch --budget 20%
    wait_for_report 'any(confirmed[].accesses[]; .stack[0].function | test("fillHost"))' 240
    stop_racewatch
    run --separate-stderr "$RACEWATCH" report --format perf -o "caddy's races" "$RECORDING"
    assert_status "$RACE_FOUND"
    prints fillHost bash -c "${stderr##*open it with: } --stdio --no-children -g none"
}

@test "the names outlive the binary" {
    cp "$TARGETS/cpp-shapes" server
    record_race ./server counter
    stop_target
    rm server
    perf_names "$CPP_FUNCTION" cpp/shapes.cc count
    others_name "$CPP_FUNCTION" cpp/shapes.cc count
}

@test "a binary that has been replaced lends no code" {
    cp "$TARGETS/shapes-stripped" server
    record_race ./server usage
    stop_target
    cp "$TARGETS/shapes" server
    perf_names "$GO_FUNCTION" go/usage.go write
    prints NOBITS readelf -S "$(find perf.out.symfs -name server)"
}

@test "perf names a target that still runs in a mount namespace of its own" {
    mkdir private
    # shellcheck disable=SC2016 # $0 is the inner shell's
    start_target /usr/bin/unshare --mount sh -c 'mount -t tmpfs none private &&
        cp "$0" private/server && exec private/server counter racy' "$TARGETS/cpp-shapes"
    expect_race 90 --budget 20%
    perf_names "$CPP_FUNCTION" cpp/shapes.cc count
    assert_target_running
}

@test "two programs that ran at one path are merged, each with its own names" {
    mkdir recordings
    cp "$TARGETS/cpp-shapes" server
    RECORDING=recordings/cpp.data record_race ./server counter
    stop_target
    cp "$TARGETS/shapes-stripped" server
    RECORDING=recordings/go.data record_race ./server usage
    RECORDING=recordings
    export_as perf
    prints "[.] $CPP_FUNCTION" perf_reads report --stdio --no-children
    [[ $output == *"[.] $GO_FUNCTION"* ]]
    export_as pprof
    prints " $CPP_FUNCTION" go tool pprof -top pprof.out
    [[ $output == *" $GO_FUNCTION"* ]]
}

@test "the oldest recording opens in every reader" {
    RECORDING=$ROOT/tests/unit/recording/version1.data
    local function
    function=$(report_query '[confirmed[0].accesses[1].stack[] | select(.inlined | not)][0].function')
    export_as perf
    prints " $function+0x" perf_reads script
    export_as pprof
    prints " $function" go tool pprof -top pprof.out
}

@test "a refused output leaves no symbol folder" {
    mkdir taken
    assert_refused "will not replace taken" \
        "$RACEWATCH" report --format perf -o taken "$ROOT/tests/unit/recording/version1.data"
    [[ $(ls -A) == taken ]]
}

@test "a perf file that cannot be written leaves the earlier one with its own folder" {
    local recording=$ROOT/tests/unit/recording/version1.data
    echo earlier >perf.out
    mkdir -p perf.out.symfs/.racewatch
    touch perf.out.symfs/earlier
    # With no race to show, the folder needs no bytes, so only the file meets the limit.
    run prlimit --fsize=1 "$RACEWATCH" report --format perf -o perf.out --baseline "$recording" "$recording"
    assert_status 1
    [[ $output == *"cannot write perf.out: File too large"* && $output != *"open it with"* ]]
    [[ $(<perf.out) == earlier && -e perf.out.symfs/earlier ]]
}

@test "the help's example opens its races in perf" {
    local example
    example=$("$RACEWATCH" report --help | grep -e '^  racewatch report --format perf')
    cp "$ROOT/tests/unit/recording/version1.data" racewatch.data
    PATH=$(dirname "$RACEWATCH"):$PATH prints confirmed-races sh -c "$example"
    [[ $example == *"--symfs perf.data.symfs"* ]]
}
