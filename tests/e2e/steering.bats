#!/usr/bin/env bats
# --focus, --exclude, --watch and --no-uprobes.

load helpers

@test "--focus samples what it names and nothing else, inlined functions too" {
    start_target shapes tree racy
    expect_race 150 --focus setChild
    assert_report '.stats.stores_probed <= 4'
}

@test "--focus takes a file" {
    start_target shapes usage racy
    expect_race 150 --focus 'go/usage.go$'
}

@test "--exclude leaves code alone" {
    start_target shapes tree racy
    expect_quiet 3 --budget 50% --exclude 'tree.go'
    assert_report '.stats.holds >= 50 and .races == []'
}

@test "a name that matches nothing is an error that suggests near ones" {
    start_target shapes usage racy
    local record=("$RACEWATCH" record -p "$TARGET_PID" -o "$RECORDING" -d 1s)
    assert_refused "did you mean main.(*diskRoot).refreshUsage" "${record[@]}" --focus refreshUsgae
    assert_refused "did you mean main.(*diskRoot).refreshUsage" "${record[@]}" --exclude refreshusage
    assert_refused "did you mean main.batchLimit" "${record[@]}" --watch main.batchlimit
    assert_refused "no memory at 0x1000" "${record[@]}" --watch 0x1000
    [[ ! -e $RECORDING ]]
}

@test "--watch guards a symbol" {
    start_target shapes setter racy
    expect_race 150 --watch main.batchLimit
    assert_race_between setBatchLimit clampToBatchLimit
}

@test "--watch guards an address in a stripped binary" {
    start_target counter-stripped racy
    expect_possible_race
    expect_possible_race --watch "$(report_query '.races[0].accesses[0].address'):8"
}

@test "--watch ignores races on other memory" {
    start_target counter racy
    expect_quiet_at '^serve$' 50 --budget 20% --watch next_request
    assert_report '.races == []'
}

@test "--no-uprobes finds a race without changing the target's code" {
    start_target shapes tree racy
    start_racewatch --no-uprobes --halt-on-race -d 150s
    while is_running "$RACEWATCH_PID"; do
        assert_text_unchanged
        sleep 0.2
    done
    wait_for_exit "$RACEWATCH_PID"
    assert_status "$RACE_FOUND"
    assert_race_between setChild accept
}

@test "--no-uprobes works with --watch" {
    start_target counter racy
    expect_race 150 --no-uprobes --watch requests_served
}
