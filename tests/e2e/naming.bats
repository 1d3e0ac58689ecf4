#!/usr/bin/env bats
# Reports name the variable that was raced on, and quote the lines.
# shellcheck disable=SC2016 # the variables in single quotes are jq's

load helpers

# names VARIABLE TEXT TARGET ARGUMENTS...: both sides name it, and a write's line starts with TEXT.
names() {
    start_target "${@:3}"
    expect_race 90 --budget 30% "${STEERING[@]}"
    assert_report 'confirmed[0] | .variable == $name and all(.accesses[]; .variable == $name)
        and any(.accesses[]; .kind == "write" and (.source_line | startswith($text)))' \
        --arg name "$1" --arg text "$2"
}

names_a_go_field() {
    STEERING=(--focus refreshUsage)
    names diskRoot.currentUsage 'd.currentUsage = ' "$1" usage racy
}

names_a_go_global() {
    STEERING=(--watch main.batchLimit)
    names main.batchLimit 'batchLimit = limit' "$1" setter racy
}

@test "a C global" { names requests_served 'requests_served++;' counter racy; }
@test "a C field on the heap: gcc" { names 'conn->stats.hits' 'conn->stats.hits++;' heap; }
@test "a C field on the heap: clang" { names 'conn->stats.hits' 'conn->stats.hits++;' heap-clang; }
@test "a Go field on the heap: Debian's Go" { names_a_go_field shapes; }
@test "a Go field on the heap: current Go" { names_a_go_field current-shapes; }
@test "a Go global: Debian's Go" { names_a_go_global shapes; }
@test "a Go global: current Go" { names_a_go_global current-shapes; }
