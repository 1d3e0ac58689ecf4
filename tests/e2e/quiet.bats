#!/usr/bin/env bats
# Correct code draws no confirmed race, however hard it is sampled.

load helpers

# stays_quiet TARGET ARGUMENTS...: through enough holds that a race would have shown, and
# until the report satisfies UNTIL.
stays_quiet() {
    start_target "$@"
    start_racewatch --budget 60% "${SAMPLING[@]}"
    wait_for_report ".stats.holds >= ${HOLDS:-400} and (${UNTIL:-true})" 180
    stop_racewatch
    assert_report 'confirmed == [] and .stats.stores_held > 0'
    assert_status 0
    assert_text_unchanged
    stop_target
}

@test "Go's locks, channels, atomics, pools, collector and growing stacks" {
    HOLDS=2000 UNTIL='.stats.overlaps > 0 and .stats.loads_held > 0' stays_quiet shapes quiet
    assert_report '.races == []'
}

@test "the same on a current Go" {
    HOLDS=2000 UNTIL='.stats.overlaps > 0' stays_quiet current-shapes quiet
    assert_report '.races == []'
}

@test "the same with long pauses" {
    SAMPLING=(--max-pause 200ms)
    stays_quiet shapes quiet
}

@test "the same with debug registers alone" {
    SAMPLING=(--no-uprobes)
    stays_quiet shapes quiet
}

@test "the twin of each Go shape" {
    local twin
    for twin in tree:setChild usage:refreshUsage lazy:lazyTagger map:setRouteWeight slice:appendLatency \
        string:setLeader iface:setPolicy pool:noteSent structcopy:countMiss \
        structassign:reloadSettings copy:publishFrame length:setBanner early-close:tallyBatch \
        reload:applyLimit; do
        twin_stays_quiet "${twin#*:}" shapes "${twin%:*}" correct -background=false
    done
    # This one shares no variable, so it has no such store.
    HOLDS=150 stays_quiet shapes loopvar correct -background=false
}

@test "the twins of the rare shapes, with long pauses" {
    SAMPLING=(--max-pause 200ms)
    HOLDS=15 twin_stays_quiet refreshUsage shapes usage-slow correct -background=false
    HOLDS=15 twin_stays_quiet 'rebaseSequence|nextSequence' shapes overwrite correct -background=false
}

@test "the twin of the rare reader, while its read is held" {
    start_target shapes rare-reader correct -background=false
    start_racewatch --budget 60%
    wait_for_report '.stats.loads_held >= 1' 60
    sleep 5
    stop_racewatch
    assert_report '.races == [] and .stats.near_misses > 0'
}

quiet_through_handovers() {
    start_target "$@"
    start_racewatch --budget 60%
    wait_for_report '.stats.handovers >= 3' 120
    stop_racewatch
    assert_report '.races == []'
    assert_text_unchanged
    stop_target
}

@test "handovers to a read that is under the writer's lock" {
    quiet_through_handovers shapes relock correct -background=false
}

@test "handovers to a read of what the writer wrote last time, and does not write now" {
    quiet_through_handovers relock correct
}

@test "the twin of the rare setter, whose store and loads are atomic" {
    start_target shapes setter correct -background=false
    expect_quiet 5 --budget 60% --max-pause 200ms
}

@test "a locked C counter, and locked buffers" {
    HOLDS=200 twin_stays_quiet count_request counter correct
    HOLDS=200 twin_stays_quiet clear_histogram memset correct clear
    HOLDS=200 twin_stays_quiet replace_banner memset correct copy
}

@test "C's locks and atomics: gcc" { HOLDS=800 stays_quiet quiet; }
@test "C's locks and atomics: gcc, stripped" { HOLDS=800 stays_quiet quiet-stripped; }
@test "C's locks and atomics: clang" { HOLDS=800 stays_quiet quiet-clang; }
@test "C's locks and atomics: clang, stripped" { HOLDS=800 stays_quiet quiet-clang-stripped; }

@test "coverage counters, which no source line asks for" {
    stays_quiet memset-cover correct copy
    stays_quiet current-shapes-cover tree correct
}
