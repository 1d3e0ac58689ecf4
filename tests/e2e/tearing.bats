#!/usr/bin/env bats
# A reader of a racy string, slice or interface must not find it torn because it is sampled.

load helpers

# Under QEMU, values stay torn for many microseconds even when nothing is held. So there, only a tear
# that lasts half as long as a hold counts.
BRIEF=()
if ((SLOWDOWN > 1)); then BRIEF=(-brief 500us); fi

# stays_whole COUNT OPTIONS...: until so many of its nine assignments have been confirmed. Two of
# them write one variable, and so are one race.
stays_whole() {
    start_racewatch --budget 100% --focus '^main.assign' "${@:2}"
    wait_for_report ".stats.holds >= 200 and ([confirmed[].sightings[] | select(.verdict == \"confirmed\")
        | .accesses[] | select(.kind == \"write\").frame.function] | unique | length) >= $1"
    stop_racewatch
    stop_target
}

@test "each kind of assignment is reported, and none is torn" {
    start_target tearing "${BRIEF[@]}"
    stays_whole 9 --max-pause 200ms
}

@test "the same with the inline loops of a current Go" {
    start_target current-tearing "${BRIEF[@]}"
    stays_whole 9 --max-pause 200ms
}

@test "none is torn without uprobes" {
    local target
    for target in tearing current-tearing; do
        start_target "$target" "${BRIEF[@]}" -rest 100us # a reader that never rests uses up each watch
        stays_whole 1 --no-uprobes
    done
}

@test "an atomic store on the same line is not taken for a word of the value" {
    start_target current-published
    start_racewatch --budget 100% --focus '^main.publish'
    wait_for_report '.stats.holds >= 100'
    stop_racewatch
    assert_status 0
}
