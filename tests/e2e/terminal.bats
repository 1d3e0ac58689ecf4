#!/usr/bin/env bats
# `report` on a real pseudo-terminal, which script(1) provides.
# bats file_tags=waits

load helpers

RED=$'\e[31m'

setup() {
    common_setup
    cp "$ROOT/tests/unit/recording/version1.data" racewatch.data
    unset NO_COLOR RACEWATCH_PAGER LESS
    export TERM=xterm PAGER='tee paged' SHELL=/bin/sh
}

# on_terminal STATUS ARGUMENTS: `report` on WIDTH columns. Sets $output.
on_terminal() {
    run "-$1" timeout 60 script --quiet --return \
        --command "stty cols ${WIDTH:-120} rows 50 -onlcr; '$RACEWATCH' report ${2:-}" /dev/null </dev/null
}

@test "a terminal gets the table, in colour, through the pager" {
    on_terminal 66
    [[ $output == *"${RED}confirmed"* && $output == *"main.(*Cart).add  main.main  shop"* ]]
    [[ $(cat paged) == "$output" ]]
}

@test "a pipe or a file gets text, and a table there has no colour and no pager" {
    on_terminal 0 "| cat"
    [[ $output == ==================* ]]
    on_terminal 66 "-o out"
    grep -q "^WARNING: DATA RACE" out
    on_terminal 0 "--format table | cat"
    [[ $output == *fedcba9876543210* && $output != *$'\e'* && ! -e paged ]]
}

@test "NO_COLOR, --no-pager and a dumb terminal are honoured" {
    NO_COLOR=1 on_terminal 66 --no-pager
    [[ $output == *confirmed* && $output != *$'\e'* ]]
    NO_COLOR='' RACEWATCH_PAGER='' on_terminal 66
    [[ $output == *"$RED"* ]]
    TERM=dumb on_terminal 66
    [[ $output == *confirmed* && $output != *$'\e'* && ! -e paged ]]
}

@test "a pager that is missing or quits early loses neither the report nor the status" {
    PAGER=./no-such-pager on_terminal 66
    [[ $output == *"main.(*Cart).add"* ]]
    mkdir all
    "$TARGETS/make-fleet" all 1 1 200
    PAGER='head -n 1' on_terminal 66 "-g all"
    [[ $output == *"Found 100 confirmed races"* && $output != *Cart* ]]
}

@test "the usual pager passes a short report through" {
    unset PAGER
    on_terminal 66
    [[ $output == *"${RED}confirmed"* ]]
}

@test "the table fits a narrow terminal" {
    NO_COLOR=1 WIDTH=72 on_terminal 66
    [[ $output == *"held   main.(*Cart).add"* ]]
    (($(grep -v '^#' <<<"$output" | wc --max-line-length) <= 72))
}

@test "binary formats are refused on a terminal, and JSON is not paged" {
    for format in perf pprof; do
        on_terminal 2 "--format $format"
        [[ $output == "racewatch: --format $format is binary"* && $output != *$'\n'* ]]
    done
    on_terminal 66 "--format pprof -o profile"
    on_terminal 66 "--format json"
    jq --exit-status '.version == 1' <<<"$output"
    [[ -s profile && ! -e paged ]]
}
