#!/usr/bin/env bats
# `report` on many recordings: merging, filters, order and baselines.
# bats file_tags=waits

load helpers

SAMPLE=$ROOT/tests/unit/recording/version1.data

# fleet FOLDER RECORDINGS PROCESSES RACES: tests/merge/make-fleet.c says what they hold.
fleet() {
    mkdir -p "$1"
    "$TARGETS/make-fleet" "$@"
}

# json STATUS ARGUMENT...: sets $output and $stderr.
json() {
    run "-$1" --separate-stderr "$RACEWATCH" report --format json "${@:2}"
}

holds() {
    jq --exit-status "$1" <<<"$output" >/dev/null || fail "not true: $1"
}

# The first four digits of each id, in order.
assert_ids() {
    local ids
    ids=$(jq --raw-output '[.races[].id[:4]] | join(" ")' <<<"$output")
    [[ $ids == "$1" ]] || fail "the races are \"$ids\", not \"$1\""
}

@test "a race is listed once, with every host, pod, process and build" {
    fleet all 12 6 2
    json 66 all
    [[ -z $stderr ]]
    assert_ids "0001 0002"
    holds '.complete and .run.host == null and .run.executable == "/srv/shop" and .stats.holds == 7200'
    holds '.races[1] | .count == 24 and .hosts == ["node-0", "node-1", "node-2"] and
        [.occurrences[].count] == [4, 4, 4, 4, 4, 4] and [.sightings[].count] == [24]'
    holds '.races[0].occurrences[5] | .first_seen == "2023-11-14T22:18:21Z" and
        .last_seen == "2023-11-14T22:24:22Z"'
    holds '.processes[.races[0].occurrences[5].process] | [.host, .pod_namespace, .pod, .container,
        .pid, .build_id, .recordings] == ["node-2", "staging", "shop-5", "c0ffee5", 105, "5f2c9a01", 2]'

    run -66 "$RACEWATCH" report all
    [[ $output == *"Seen in 6 processes on 3 hosts:"* ]]
    [[ $output == *"node-2, pod staging/shop-5, container c0ffee5, /srv/shop (pid 105, build 5f2c9a01)"* ]]
    run -66 "$RACEWATCH" report --format table all
    grep -qE '^ +33.33% +12 +3 +confirmed +0001000000000000 +Cart.field1 ' <<<"$output"
    grep -qE '^ +2 +node-2 +staging/shop-5 +c0ffee5 +105 +5f2c9a01 +/srv/shop$' <<<"$output"
}

@test "files, nested folders and a joined stream give the same report" {
    fleet top/a 4 3 3
    json 66 top/a/*.data
    local expected=$output
    echo draft >top/a/.racewatch-draft
    mkfifo top/fifo
    ln -s .. top/a/loop
    json 66 top top/a/1.data
    [[ $output == "$expected" && -z $stderr ]]
    json 66 <(cat top/a/*.data)
    [[ $output == "$expected" ]]
}

@test "among 1,000 recordings, a damaged, a newer and an inflating one are named" {
    fleet all 1000 1000 2
    "$TARGETS/make-fleet" all/500-inflating.data
    printf '\x89RACEW\r\n\x01\0\0\0not zlib' >all/200-damaged.data
    printf '\x89RACEW\r\n\x63\0\0\0' >all/700-newer.data
    json 66 all
    [[ $stderr == *"all/200-damaged.data is damaged"* ]]
    [[ $stderr == *"all/500-inflating.data inflates past the limit of 64 MiB plus 256 times"* ]]
    [[ $stderr == *"all/700-newer.data has format version 99"* ]]
    (($(wc -l <<<"$stderr") == 3))
    holds '[.races[].count] == [1000, 2000] and (.races[0].hosts | length) == 500 and
        .left_out.recordings == 3 and (.complete | not)'
}

@test "memory follows the distinct races, not the recordings" {
    fleet few 10 10 20
    fleet many 1000 10 20
    local few many
    read -r _ _ few < <("$TARGETS/measure" "$RACEWATCH" report --format json -o few.json few)
    read -r _ _ many < <("$TARGETS/measure" "$RACEWATCH" report --format json -o many.json many)
    jq --exit-status '.races[0].count == 1000' many.json
    # Kept apart, the races alone would take over 40 MiB.
    ((few > 0 && many < few + 2048)) || fail "$few KiB for 10 recordings, $many KiB for 1,000"
}

@test "with no race to show, a refused recording is a failure and a damaged one is not" {
    fleet all 2 2 0
    echo notes >all/README
    : >all/empty
    json 0 all
    holds '.complete'
    printf '\x89RACEW\r\n\x01\0\0\0not zlib' >all/damaged
    head -c 600 "$SAMPLE" >all/cut
    json 0 all
    [[ $stderr == *all/README* && $stderr == *all/damaged* && $stderr == *"all/cut is incomplete"* ]]
    assert_ids 0000
    head -c 20 "$SAMPLE" >blank
    json 0 blank
    json 0 blank all/0.data
    holds '(.processes | length) == 1 and .left_out.recordings == 1'
    json 1 all missing
    printf '\x89RACEW\r\n\x02\0\0\0' >all/newer
    json 1 all
    holds '.left_out.recordings == 2'
}

@test "a baseline leaves only the new races, and they set the exit status" {
    fleet release 2 2 1
    fleet staging 3 3 2
    json 0 --baseline release staging
    assert_ids 0002
    holds '.left_out.in_baseline == 1'
    json 66 --baseline release/0.data --fail-on possible staging
    fleet later 1 1 3
    json 66 --baseline release --baseline staging later
    assert_ids 0003
    run -0 "$RACEWATCH" report --baseline later later
    [[ $output == *"3 races left out as already known"* && $output != *"DATA RACE"* ]]
    assert_refused "cannot read missing" "$RACEWATCH" report --baseline missing later
}

@test "filters apply to every format, and to the exit status" {
    fleet all 2 2 12
    json 0 all --verdict possible --symbol write1
    assert_ids "000a 000c"
    holds '.left_out.filtered == 10'
    json 66 all --id 0003,000C --id 0005000000000000
    assert_ids "0003 0005 000c"
    json 66 all --symbol '(*Cart).read7' --symbol Cart.field4
    assert_ids "0007 0004"
    json 66 all --symbol caller1009
    holds '.races | length == 12'
    for format in table text json html sarif folded; do
        run -0 "$RACEWATCH" report --format "$format" --id 0004 all
        [[ $output == *.write4* && $output != *.write5* ]] || fail "$format"
    done
}

@test "--sort takes several keys, and the table ranks by verdict and count" {
    fleet all 2 2 4
    json 66 all --sort count
    assert_ids "0004 0003 0002 0001"
    json 66 all -s verdict,count
    assert_ids "0003 0001 0004 0002"
    for key in id symbol variable; do
        json 66 all "$SAMPLE" --sort "$key" --id 0001,0002,0003
        assert_ids "0001 0002 0003"
    done
    json 66 all "$SAMPLE" --sort last,id --id 0001,f
    assert_ids "0001 fedc"
    json 66 all "$SAMPLE" --sort processes,count --id 0001,f
    assert_ids "0001 fedc"
    json 66 all "$SAMPLE" --sort count,first --id 0001,f
    assert_ids "fedc 0001"
    run -66 "$RACEWATCH" report --format table all
    [[ $(awk '/%  / { print $2 }' <<<"$output" | xargs) == "6 2 8 4" ]]
}

@test "suppressions apply to each recording" {
    fleet all 3 3 2
    echo 'race:write1$' >known
    json 0 --suppressions known all
    assert_ids 0002
    holds '.stats.overlaps_suppressed == 3'
}

@test "debug files name the stripped code of several recordings" {
    mkdir debug all
    objcopy --only-keep-debug "$TARGETS/counter" debug/program.debug
    strip -o program "$TARGETS/counter"
    for name in first second; do
        start_target ./program racy
        RECORDING=all/$name expect_possible_race --budget 20%
        stop_target
    done
    json 66 --debug-dir debug all
    holds '.races[0] | (.occurrences | length) == 2 and
        [.sightings[].accesses[].frame.function] == ["count_request", "count_request"]'
}

@test "the output may go into the folder, but never over a recording" {
    fleet all 2 2 1
    json 66 all -o all/report.json
    json 66 all -o all/report.json
    [[ -z $stderr ]]
    json 2 all -o all/1.data
    json 2 all/0.data --baseline all/1.data -o all/1.data
    [[ $stderr == *"the recording itself"* ]]
}

@test "bad filters and keys are named" {
    local bad
    for bad in "--sort speed" "--sort count," "--verdict likely" "--id xyz" "--id 00000000000000000" \
        "--shared --format html" "--shared --sort count" "--shared --baseline x" "--symbol="; do
        # shellcheck disable=SC2086 # each is several words
        run -2 --separate-stderr "$RACEWATCH" report $bad "$SAMPLE"
        [[ -z $output && $stderr == *"${bad%%[ =]*}"* && $stderr != *$'\n'* ]] || fail "$bad: $stderr"
    done
}

@test "a recording with the keys that version 1 gained later still opens" {
    json 66 --shared "$ROOT/tests/unit/recording/version1-later-keys.data"
    holds '.run | [.container, .pod, .pod_namespace, .build_id] == ["c0ffee0", "shop-0", "staging", "5f2c9a01"]'
    holds '.shared[0] | [.variable, .threads, .writes, .handovers, .rate, .holds, .holds_without_overlap,
        .race, .writers[0].line, .readers[0].line] ==
        ["Cart.field1", 3, 50, 20, 100.5, 10, 6, "0001000000000000", 11, 11]'
}
