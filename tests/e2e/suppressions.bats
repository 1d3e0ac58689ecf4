#!/usr/bin/env bats
# --suppressions, --fail-on and the parsing of --debug-dir.
# bats file_tags=waits

load helpers

# It has a confirmed race in main.(*Cart).add, and a possible one in bump.
SAMPLE=$ROOT/tests/unit/recording/version1.data
HAS_RACE_IN='def has_race_in(f): any(.races[].sightings[].accesses[]; .frame.function == f);'

@test "record counts a suppressed race, goes on, and stops holding its store" {
    start_target counter racy
    printf '\xef\xbb\xbf# known\r\n race_top : ^count_request$ \r\n' >known
    start_racewatch --budget 20% --suppressions known --halt-on-race --fail-on possible
    wait_for_report '.stats.races_suppressed == 1'
    sleep 1.5
    local settled
    settled=$(report_query .stats.overlaps_suppressed)
    sleep 2
    stop_racewatch
    assert_status 0
    assert_report ".races == [] and .stats.overlaps_suppressed == $settled"
    grep -q 'races: *1 suppressed' "$RACEWATCH_LOG"
    run -1 grep 'DATA RACE' "$RACEWATCH_LOG"
}

@test "record still reports another reader of the store, and other races" {
    start_target suppressed
    echo race:read_known >known
    start_racewatch --budget 20% --suppressions known
    wait_for_report "$HAS_RACE_IN"' .stats.overlaps_suppressed > 0 and .stats.races_suppressed == 0
        and has_race_in("read_unknown") and has_race_in("count_visit")'
    stop_racewatch
    assert_report "$HAS_RACE_IN"' has_race_in("read_known") | not'
}

@test "report suppresses either reader without hiding the other" {
    start_target suppressed
    start_racewatch --budget 20%
    wait_for_report "$HAS_RACE_IN"' has_race_in("read_known") and has_race_in("read_unknown")'
    stop_racewatch
    run "$RACEWATCH" report --suppressions <(echo race:read_known) "$RECORDING"
    [[ $output == *"#0 read_unknown "* && $output != *read_known* ]]
    run "$RACEWATCH" report --suppressions <(echo race:read_unknown) "$RECORDING"
    [[ $output == *"#0 read_known "* && $output != *read_unknown* ]]
    run -0 "$RACEWATCH" report --fail-on possible --suppressions <(printf 'race:^level$\nrace:visits') \
        "$RECORDING"
}

@test "report's exit status goes by what is left, and by --fail-on" {
    echo race:main.serve >go
    echo race_top:bump >native
    run -0 "$RACEWATCH" report --suppressions go "$SAMPLE"
    [[ $output == *"Found 0 confirmed races and 1 possible"*"1 suppressed"*"12 suppressed"* ]]
    run -66 "$RACEWATCH" report --suppressions go --fail-on possible "$SAMPLE"
    run -0 "$RACEWATCH" report --suppressions go --suppressions native --fail-on possible "$SAMPLE"
}

@test "record --fail-on possible fails for a possible race, but does not halt for it" {
    start_target counter-clang-stripped racy
    start_racewatch --budget 20% --fail-on possible --halt-on-race
    wait_for_report '.races[0].count > 3'
    stop_racewatch
    assert_status "$RACE_FOUND"
}

@test "both commands refuse bad values in one line" {
    printf 'race:a\n\nrcae:b\n' >typo
    for command in record report; do
        run -2 "$RACEWATCH" "$command" --suppressions typo
        [[ $output == "racewatch: typo, line 3: unknown type 'rcae'"* && ${#lines[@]} == 1 ]]
        run -2 "$RACEWATCH" "$command" --suppressions missing
        [[ $output == *"cannot read missing: No such file"* ]]
        run -2 "$RACEWATCH" "$command" --suppressions /dev/zero
        [[ $output == *"larger than 4 MiB"* ]]
        run -2 "$RACEWATCH" "$command" --fail-on any
        [[ $output == *"use confirmed or possible" ]]
        run -2 "$RACEWATCH" "$command" --debug-dir missing
        [[ $output == *"--debug-dir: cannot open 'missing'"* ]]
        run -2 "$RACEWATCH" "$command" --debug-dir typo
        [[ $output == *"Not a directory"* ]]
    done
}

# both_exit_with STATUS RULE: ThreadSanitizer, which cannot run at every random address, and `report`.
both_exit_with() {
    echo "$2" >known
    TSAN_OPTIONS=suppressions=known run "-$1" \
        timeout --preserve-status 2 setarch --addr-no-randomize "$TARGETS/cpp-overloads-tsan"
    run "-$1" "$RACEWATCH" report --suppressions known "$RECORDING"
}

@test "C++ names with parameters match, and creation stacks do not, as in ThreadSanitizer" {
    start_process "$RACEWATCH" record -o "$RECORDING" --budget 20% -- "$TARGETS/cpp-overloads"
    wait_for_report 'confirmed != []'
    end_process "$STARTED_PID"
    assert_race_between '^Cart::add$' '^Cart::add$'
    assert_report 'any(.races[0].accesses[].created_at[]; .function == "main")'

    both_exit_with 0 'race_top:^Cart::add(int, char const*)$'
    both_exit_with 0 'race:^void order<int>(int)$'
    both_exit_with "$RACE_FOUND" 'race:Cart::add(double)'
    both_exit_with "$RACE_FOUND" 'race:^main$'
}
