#!/usr/bin/env bats
# Races in Go programs, at default settings unless a test says otherwise.
# shellcheck disable=SC2016 # the variables in single quotes are jq's

load helpers

# finds SHAPE FUNCTION [OPTIONS...]: a race is confirmed with a write on that function's own line.
finds() {
    start_target shapes "$1" racy
    expect_race 150 "${@:3}"
    assert_report 'any(confirmed[].accesses[]; .kind == "write" and (.stack[0].function | test($f)))' \
        --arg f "$2"
}

# The visitor's store is inlined, and its goroutine was started by spawnPlanner.
reports_the_tree_race() {
    start_target "$1" tree racy
    expect_race 90 --budget 10%
    assert_report 'confirmed[0].accesses as $both
        | $both[0].goroutine > 1 and $both[1].goroutine > 1
          and $both[0].goroutine != $both[1].goroutine
          and ($both[1] | .kind == "write" and .size == 8 and (.address | test("^0x[0-9a-f]+$"))
               and .stack[0].function == "main.(*syntaxNode).setChild" and .stack[0].line == $write
               and .stack[1].function == "main.(*syntaxNode).accept" and .stack[1].line == $inlined)
          and all($both[]; has_line("tree.go"; $outer) and has_frame("runPlanner")
               and .created_at[0].function == "main.spawnPlanner" and .created_at[0].line == $go)' \
        --argjson write "$(marked_line go/tree.go write)" \
        --argjson inlined "$(marked_line go/tree.go 'inlined call')" \
        --argjson outer "$(marked_line go/tree.go 'outer call')" \
        --argjson go "$(marked_line go/tree.go go)"
    # One id in every build, since neither addresses nor the toolchain go into it.
    assert_report 'confirmed[0].id == "6bcbef16f968df34"'
    [[ $output == $'==================\nWARNING: DATA RACE\n'* ]]
    [[ $output =~ Previous\ write\ at\ 0x[0-9a-f]+\ by\ goroutine\ [0-9]+: ]]
    assert_text_unchanged
    stop_target
}

@test "stacks and goroutines: Debian's Go" { reports_the_tree_race shapes; }
@test "stacks and goroutines: Debian's Go, stripped" { reports_the_tree_race shapes-stripped; }
@test "stacks and goroutines: Debian's Go, PIE" { reports_the_tree_race shapes-pie; }
@test "stacks and goroutines: Debian's Go, cgo" { reports_the_tree_race shapes-cgo; }
@test "stacks and goroutines: current Go" { reports_the_tree_race current-shapes; }
@test "stacks and goroutines: current Go, stripped" { reports_the_tree_race current-shapes-stripped; }
@test "stacks and goroutines: current Go, PIE" { reports_the_tree_race current-shapes-pie; }
@test "stacks and goroutines: current Go, cgo" { reports_the_tree_race current-shapes-cgo; }

@test "two writers at 100/s each" { finds usage refreshUsage; }
@test "lazy initialisation, once per object" { finds lazy lazyTagger; }
@test "a write every 2 s against a busy reader" { finds setter setBatchLimit; }
@test "two writers at 1/s each, with long pauses" { finds usage-slow refreshUsage "${LONG_PAUSES[@]}"; }
@test "50/s under a lock against 1/s without, with long pauses" { finds overwrite rebaseSequence "${LONG_PAUSES[@]}"; }
@test "a slice header" { finds slice appendLatency; }
@test "a string" { finds string setLeader; }
@test "a string of which only the length is read" { finds length setBanner; }
@test "a struct of 44 words, of which one is read" { finds structassign reloadSettings; }
@test "an object that is closed microseconds before its last write" { finds early-close tallyBatch; }
@test "a store that races only in the one run of fifty that is for a busy object" { finds reload applyLimit; }
@test "a read just after the writer's lock" { finds relock swapRoute; }
@test "an interface" { finds iface setPolicy; }
@test "an object used after Pool.Put" { finds pool 'noteSent|prepareReply'; }
@test "a captured loop variable" { finds loopvar fanOutSharingVariable; }
@test "a struct copied while a field is written" { finds structcopy 'countMiss|countRequest'; }
@test "a map" { finds map setRouteWeight --budget 10%; }

@test "a read every 2 s is held, and meets its busy writers" {
    start_target shapes rare-reader racy
    expect_race 150
    # Once in some dozens of runs, the read happens to come while a writer is held.
    if report_is 'confirmed[0].accesses[1].kind == "write"'; then expect_race 150; fi
    assert_report 'confirmed[0].accesses | map([.kind, .stack[0].line]) == [["write", $w], ["read", $r]]' \
        --argjson w "$(marked_line go/rarereader.go write)" --argjson r "$(marked_line go/rarereader.go read)"
    [[ $output =~ Previous\ read\ at\ 0x[0-9a-f]+\ by\ goroutine\ [0-9]+: ]]
    assert_report '.stats | .loads_probed >= .loads_held and .loads_held > 0'
}

@test "a write every 2 s, far from busy code, is found long before the sweep would reach it" {
    start_target shapes-large far-setter racy
    expect_race 150
    assert_race_between storeQuota admits
    assert_report '.stats | .functions_scanned < .functions_known / 4'
}

@test "a store made by a helper is charged to its caller" {
    start_target shapes structassign racy
    expect_race 90 --focus reloadSettings --budget 10%
    assert_report 'confirmed[0].accesses[1] | (.via | startswith("runtime.")) and .stack[0].line == $n' \
        --argjson n "$(marked_line go/structassign.go write)"

    start_target current-shapes copy racy
    expect_race 150 --focus publishFrame
    assert_report 'confirmed[0].accesses[1] | .via == "runtime.memmove" and .stack[0].line == $n' \
        --argjson n "$(marked_line go/copy.go write)"
}

@test "the callers of a go statement are sampled once its race is confirmed" {
    start_target shapes loopvar racy
    start_racewatch --focus fanOutSharingVariable
    wait_for_report 'any(confirmed[].accesses[];
        .created_at_sampled and (.created_at | length > 1 and any(.[]; .function == "main.repeat")))'
    stop_racewatch
    assert_status "$RACE_FOUND"
    grep -q 'creation stack sampled' "$RACEWATCH_LOG"
    assert_report 'all(.races[].accesses[]; .via != "runtime.newproc")'
}

@test "a race is printed at once, printed once, and then counted" {
    start_target shapes tree racy
    start_racewatch --budget 10%
    wait_for_line "$RACEWATCH_LOG" '^WARNING: DATA RACE$' 120
    wait_for_report 'confirmed[0].count >= 5'
    stop_racewatch TERM
    assert_status "$RACE_FOUND"
    [[ $(grep -c '^WARNING' "$RACEWATCH_LOG") == 1 ]]
    assert_report '(.races | length) == 1 and .complete'
}
