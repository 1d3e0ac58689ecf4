#!/usr/bin/env bats
# --coverage. The order of the work is tested in tests/unit/program/coverage_test.c.
# shellcheck disable=SC2154 # bats sets $stderr

load helpers

# The sum of the marks of kind 17, as docs/recording.md lays them out.
remembered_holds() {
    od --address-radix n --format u4 --width=16 --skip-bytes 16 "kept/$(report_query .run.build_id).coverage" |
        awk '$3 == 17 { sum += $4 } END { print sum + 0 }'
}

@test "holds add up over the runs of one build, in any process" {
    start_target counter racy
    expect_race 90 --budget 20% --coverage kept
    local first
    first=$(remembered_holds)
    stop_target
    start_target counter racy
    start_racewatch --budget 20% --coverage kept
    wait_for_report '.stats.holds > 20'
    stop_racewatch
    (($(remembered_holds) > first))
    assert_report '.stats.stores_held > 0'
}

@test "a Go program's coverage is kept, and a damaged file is replaced" {
    start_target shapes-stripped usage racy
    expect_race 90 --budget 20% --coverage kept
    local file
    file=kept/$(report_query .run.build_id).coverage
    [[ -s $file ]]
    yes | head -c 4096 >"$file"
    expect_race 90 --budget 20% --coverage kept
    [[ $(head -c 7 "$file") == RWCOVER ]]
}

@test "a folder that cannot be one is refused, and a full one costs only a warning" {
    start_target counter racy
    touch file
    assert_refused "cannot use file as a folder" "$RACEWATCH" record -p "$TARGET_PID" --coverage file
    mkdir full
    # shellcheck disable=SC2016 # for the inner shell
    run --separate-stderr unshare --mount sh -c \
        'mount -t tmpfs -o size=4k tmpfs full && echo >full/filler && exec "$@"' sh \
        "$RACEWATCH" record -p "$TARGET_PID" -d 120s --budget 20% --halt-on-race --coverage full 3>&-
    assert_status "$RACE_FOUND"
    [[ $stderr == *"cannot save the coverage in full: No space"* ]]
}
