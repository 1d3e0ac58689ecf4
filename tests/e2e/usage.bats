#!/usr/bin/env bats
# Help, bad usage and `report`. Nothing here attaches to a process or needs root.
# bats file_tags=waits

bats_require_minimum_version 1.5.0

setup() {
    racewatch=$(realpath "${RACEWATCH:-build/racewatch}")
    sample=$BATS_TEST_DIRNAME/../unit/recording/version1.data
    stderr=
    mkdir "$BATS_TEST_TMPDIR/work"
    cd "$BATS_TEST_TMPDIR/work" || return
    cp "$sample" racewatch.data
}

# refuses STATUS CAUSE ARGUMENT...: one line on stderr, nothing on stdout.
refuses() {
    local expected=$1 cause=$2
    shift 2
    run "-$expected" --separate-stderr "$racewatch" "$@"
    echo "$stderr"
    [[ -z $output && $stderr == "racewatch: "*"$cause"* && $stderr != *$'\n'* ]]
}

@test "help lists the commands, and each command has its own" {
    "$racewatch" --help >help.txt
    grep -q '^Examples:' help.txt
    for command in record report check; do
        grep -q "^  $command " help.txt
        "$racewatch" "$command" --help | grep "^Usage: racewatch $command"
        "$racewatch" help "$command" | grep "^Usage: racewatch $command"
    done
}

@test "--version prints the version" {
    [[ $("$racewatch" --version) =~ ^racewatch\ [0-9]+\.[0-9]+\.[0-9]+$ ]]
}

@test "a missing or unknown command is bad usage" {
    refuses 2 "no command"
    refuses 2 "unknown command 'recrod'" recrod
    refuses 2 "unknown option '--pid'" --pid 1
}

@test "control characters in an error stay text" {
    refuses 2 'a\x0a\x1b[2J' $'a\n\e[2J'
}

@test "bad usage of record leaves an earlier recording alone" {
    refuses 2 "nothing to record" record
    refuses 2 "not a process id" record -p nginx
    refuses 2 "not a duration" record -d soon
    refuses 2 "above zero" record -d 0
    refuses 2 "not a percentage" record --budget 2
    refuses 2 "out of range" record --budget 101%
    refuses 2 "100us to 10s" record --max-pause 1m
    refuses 2 "1 to 4096" record --watch counter:5000
    refuses 2 "unknown option --fast" record --fast
    refuses 2 "before a command" record true
    cmp racewatch.data "$sample"
    [[ $(ls -A) == racewatch.data ]]
}

@test "bad usage of report" {
    refuses 2 "use text or json" report --format xml
    refuses 2 "--format needs a value" report --format
}

@test "report prints the default recording, and exits 66 for a confirmed race" {
    run -66 --separate-stderr "$racewatch" report
    [[ ${lines[1]} == "WARNING: DATA RACE" && -z $stderr ]]
    [[ $output == *"Found 1 confirmed race and 1 possible"* ]]
}

@test "report prints JSON, and reads from a pipe" {
    run -66 --separate-stderr "$racewatch" report <(cat "$sample") --format json
    jq -e '.version == 1 and .complete and [.races[].verdict] == ["confirmed", "possible"]
        and .races[0].accesses[1].stack[0].function == "main.(*Cart).add"' <<<"$output"
}

@test "a recording that was cut off opens with a warning" {
    # The cut falls in the confirmed race, which comes second; a possible one exits 0.
    head -c 600 "$sample" >cut.data
    run -0 --separate-stderr "$racewatch" report --format json cut.data
    [[ $stderr == *"warning: cut.data is incomplete"* ]]
    jq -e '.complete == false and [.races[].verdict] == ["possible"]' <<<"$output"
}

@test "report refuses what is no recording, and keeps its earlier output" {
    echo earlier >out
    : >empty
    printf '\x89RACEW\r\n\x02\0\0\0' >newer
    refuses 1 "No such file" report -o out missing
    mkdir folder
    refuses 1 "no recording could be read from folder" report -o out folder
    refuses 1 "is empty" report -o out empty
    refuses 1 "not a racewatch recording" report -o out "$racewatch"
    refuses 1 "format version 2" report -o out newer
    [[ $(cat out) == earlier ]]
}

@test "report -o replaces a file and keeps its mode" {
    echo earlier >out
    chmod 640 out
    run -66 "$racewatch" report -o out
    [[ -z $output && $(stat -c %a out) == 640 ]]
    cmp out <("$racewatch" report)
}

@test "report -o never replaces the recording or follows a link" {
    ln racewatch.data hard
    ln -s elsewhere soft
    refuses 2 "the recording itself" report -o ./racewatch.data
    refuses 2 "the recording itself" report -o hard
    refuses 1 "symbolic link" report -o soft
    refuses 1 "create its directory" report -o missing/out
    cmp racewatch.data "$sample"
    [[ ! -e elsewhere ]]
}

@test "report -o writes all or nothing" {
    echo earlier >out
    run -1 prlimit --fsize=200 "$racewatch" report -o out
    [[ $output == "racewatch: cannot write out"* && $(cat out) == earlier ]]
    [[ $(ls -A) == $'out\nracewatch.data' ]]
}

@test "a failed write to standard output is a failure" {
    to_full_disk() { "$racewatch" "$@" >/dev/full; }
    run -1 to_full_disk report
    [[ $output == *"cannot write to standard output"* ]]
    run -1 to_full_disk --help
}
