#!/usr/bin/env bats
# The common races of C, C++ and Rust from each compiler, and correct code that looks like them.
# QUIET_SECONDS=60 makes the runs of lock-free code last that long.
# shellcheck disable=SC2016 # the variables in single quotes are jq's

load helpers

# finds VERDICT KIND FILE MARK MARK TARGET ARGUMENTS...: at default settings, with the two marked
# lines on top.
finds() {
    start_target "${@:6}"
    start_racewatch
    wait_until 120 report_is 'any(.races[]; .verdict == $verdict and .kind == $kind
        and all(.accesses[].stack[0].file; . // "" | endswith($file))
        and ([.accesses[].stack[0].line] | sort) == ([$a, $b] | sort))' \
        --arg verdict "$1" --arg kind "$2" --arg file "$3" \
        --argjson a "$(marked_line "$3" "$4")" --argjson b "$(marked_line "$3" "$5")"
    stop_racewatch
    stop_target
}

# confirms_nothing TARGET ARGUMENTS...
confirms_nothing() {
    start_target "$@"
    start_racewatch --budget 60% "${SAMPLING[@]}"
    wait_for_report ".stats.holds >= 200 and .stats.overlaps >= ${OVERLAPS:-0}
        and .stats.elapsed_ns >= ${QUIET_SECONDS:-0}e9" 180
    stop_racewatch
    assert_report 'confirmed == []'
    stop_target
}

@test "a polled flag in C" {
    finds confirmed flag c/done.c write read 'done' racy
    finds confirmed flag c/done.c write read done-clang racy
}

@test "a counter bumped after the unlock in C++" {
    finds confirmed lost_update cpp/shapes.cc count count cpp-shapes counter racy
    finds confirmed lost_update cpp/shapes.cc count count cpp-shapes-clang counter racy
}

@test "a polled flag in C++" {
    finds confirmed flag cpp/shapes.cc finish await cpp-shapes 'done' racy
    finds confirmed flag cpp/shapes.cc finish await cpp-shapes-clang 'done' racy
}

@test "a buffer cleared while it is summed, where nothing shows that the sum matters" {
    finds possible torn_value cpp/shapes.cc clear sum cpp-shapes clear racy
    finds possible torn_value cpp/shapes.cc clear sum cpp-shapes-clang clear racy
    finds possible torn_value c/memset.c clear read memset-clang racy clear
}

@test "a pointer shared by unsafe Rust" {
    finds confirmed lost_update rust/shapes.rs write write rust-shapes racy
}

@test "the twins of these shapes" {
    twin_stays_quiet Queue::count cpp-shapes counter correct
    twin_stays_quiet Job::finish cpp-shapes 'done' correct
    twin_stays_quiet Histogram::clear cpp-shapes clear correct
    twin_stays_quiet '^work$' 'done' correct
    twin_stays_quiet count_hit rust-shapes correct
}

@test "loads that the compiler invented overlap, but are never confirmed" {
    local target
    SAMPLING=(--focus write_shared)
    for target in invented invented-clang; do
        OVERLAPS=100 confirms_nothing "$target"
        assert_report '.races != [] and all(.races[]; .reason | test("compiler"))'
    done
}

@test "nor when they are the side that is held" {
    local target
    for target in invented invented-clang; do
        start_target "$target"
        start_racewatch --budget 60%
        wait_for_report '.stats | .loads_held >= 3 and .holds >= 1000'
        stop_racewatch
        assert_report 'confirmed == [] and .races != []'
        stop_target
    done
}

@test "locks and atomics are not even possible races, given debug information" {
    local target
    for target in quiet quiet-clang cpp-quiet cpp-quiet-clang rust-shapes; do
        OVERLAPS=10 confirms_nothing "$target" quiet
        assert_report '.races == []'
    done
}

@test "an _Atomic on the heap or in an array is known by its type, without the source" {
    local target
    for target in relaxed relaxed-clang; do
        OVERLAPS=40 confirms_nothing "$target"
        assert_report '.races == []'
    done
}

@test "stripped C++ and Rust confirm nothing" {
    local target
    for target in cpp-quiet cpp-quiet-clang rust-shapes; do
        OVERLAPS=10 confirms_nothing "$target-stripped" quiet
    done
}
