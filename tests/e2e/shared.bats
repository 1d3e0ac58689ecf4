#!/usr/bin/env bats
# `report --shared`, on what the sampler really collects.
# shellcheck disable=SC2016 # the variables in single quotes are jq's

load helpers

# assert_shared FILTER [JQ OPTIONS...]: spot(NAME) is the row of a variable.
assert_shared() {
    "$RACEWATCH" report --shared --format json "$RECORDING" |
        jq --exit-status "${@:2}" 'def spot($name): first(.shared[] | select(.variable == $name)); '"$1" &&
        return
    "$RACEWATCH" report --shared "$RECORDING" >&2 || true
    fail "not true of the shared addresses: $1"
}

# record_until FILTER OPTIONS...
record_until() {
    start_racewatch --budget 20% "${@:2}"
    wait_for_report "$1" 120
    stop_racewatch
}

@test "a counter under a lock is shared, and alone in every hold" {
    start_target counter correct
    record_until '.stats.holds >= 100 and .stats.stores_shared == 2'
    assert_shared '([.shared[].variable] | sort) == ["next_request", "requests_served"] and
        ([.shared[].holds] | add) <= .stats.holds'
    assert_shared 'spot("requests_served") | .threads == 2 and .handovers > 0 and .rate > 0 and
        .holds > 0 and .holds_without_overlap == .holds and .race == null and .readers == [] and
        (.more_addresses | not) and [.writers[] | .function, .line] == ["count_request", $line]' \
        --argjson line "$(marked_line c/counter.c write)"

    run -0 "$RACEWATCH" report --shared --symbol count_request "$RECORDING"
    grep -qE ' 2 +([0-9]+) +\1 +shared +0x[0-9a-f]+ +requests_served$' <<<"$output"
    [[ $output == *"writer  count_request"* && $output != *next_request* ]]
}

@test "a racy counter comes first and points to its race, unless that is suppressed" {
    start_target counter racy
    expect_race 90 --budget 20%
    assert_shared '.races[0].id as $id | .shared[0] | .variable == "requests_served" and
        .race == $id and .holds_without_overlap < .holds'
    run -66 "$RACEWATCH" report --shared --verdict confirmed "$RECORDING"
    [[ $output == *"confirmed  0x"* && $output != *next_request* ]]

    echo race:count_request >known
    run -0 "$RACEWATCH" report --shared --suppressions known "$RECORDING"
    [[ $output == *requests_served* && $output != *"confirmed  0x"* ]]
}

@test "atomics have readers and overlaps, and no race" {
    start_target quiet
    record_until '.stats.dropped.atomic >= 100' --focus '^use_c11_atomics$'
    assert_shared 'any(.shared[]; .variable == "counter" and .holds_without_overlap < .holds and
        .readers[0].function == "use_c11_atomics") and all(.shared[]; .race == null)'
}

@test "breakpoints alone find the shared addresses too" {
    start_target counter correct
    record_until '.stats.stores_shared == 2' --no-uprobes
    assert_shared 'spot("next_request") | .threads == 2 and .writers[0].function == "serve"'
}

@test "a stripped Go program has writers by name, and a bounded list" {
    start_target shapes-stripped tree correct
    record_until '.stats.stores_shared >= 5'
    assert_shared '(.shared | length | . > 0 and . <= 64) and all(.shared[].writers[0]; .function and .line)'
}

@test "an older recording says that it has none" {
    run -66 "$RACEWATCH" report --shared "$ROOT/tests/unit/recording/version1.data"
    [[ $output == *"No shared address to show"* ]]
}
