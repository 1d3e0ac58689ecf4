#!/usr/bin/env bats
# One bug is one race, with one id, whichever of its sides a run happens to see.
# shellcheck disable=SC2016 # the variables in single quotes are jq's
# bats file_tags=waits

load helpers

WRITERS='[.races[].sightings[].accesses[] | select(.kind == "write").frame | .function // .module_address] | unique'

# sample NAME FILTER TARGET ARGUMENTS...: into NAME.data, until the filter is true.
sample() {
    RECORDING=$PWD/$1.data
    start_target "${@:3}"
    start_racewatch --budget 20%
    wait_for_report "$2" 90
    stop_racewatch
    stop_target
}

# assert_stable BUGS FILTER TARGET ARGUMENTS...: two runs agree, and first.data is the second's baseline.
assert_stable() {
    local ids='[.races[].id] | sort | join(" ")' first
    sample first "${@:2}"
    first=$(report_query "$ids")
    sample second "${@:2}"
    assert_report "(.races | length) == $1 and ($ids) == \"$first\""
    grep -qE "^Found ($1 confirmed races?( and 0 possible)?|.* $1 possible.*) in " "$RACEWATCH_LOG"
    run -0 "$RACEWATCH" report --fail-on possible --baseline first.data second.data
}

# assert_new_is FUNCTION RECORDING: what the recording has that first.data does not.
assert_new_is() {
    run -66 "$RACEWATCH" report --format json -o new.json --baseline first.data "$2"
    jq --exit-status --arg name "$1" "$JQ_DEFINITIONS"'.races | length == 1 and any(.[0].accesses[]; has_frame($name))' new.json
}

@test "two bugs inside math/rand are two races, and a baseline of one does not hide the other" {
    local both='confirmed | length == 2 and all(.count >= 3)'
    assert_stable 2 "$both" shapes two-generators racy
    sample first 'confirmed != []' shapes one-generator racy
    assert_new_is newRequestID second.data
}

@test "each shared hash is one race, wherever inside it the threads meet" {
    assert_stable 2 'confirmed | length >= 2 and all(.count >= 3)' shapes hash racy
}

@test "a large memcpy against several readers is one race, and another memcpy is another" {
    assert_stable 1 'confirmed != [] and ([.races[].sightings[]] | length >= 2)' frame racy
    sample both 'confirmed | length == 2' frame racy two
    assert_new_is shrink both.data
    twin_stays_quiet 'capture|shrink|memcpy' frame correct two
}

@test "three writers of one variable are one race, which answers to the id of each pair" {
    assert_stable 1 "$WRITERS | length == 3" writers racy
    local id
    assert_report '.races[0].other_ids | length >= 2'
    for id in $(report_query '.races[0] | .id, .other_ids[]'); do
        run -66 "$RACEWATCH" report --id "$id" "$RECORDING"
        run -66 "$RACEWATCH" report --format sarif "$RECORDING"
        [[ $output == *\"$id\"* ]]
    done

    echo "race:$(report_query '.races[0].id')" >known
    run -0 "$RACEWATCH" report --suppressions known "$RECORDING"
    start_target writers racy
    start_racewatch --budget 20% --suppressions known
    wait_for_report '.stats.overlaps_suppressed >= 10'
    assert_report '.races == []'
    twin_stays_quiet 'deposit|withdraw|settle' writers correct
}

@test "a stripped global has its id from the first overlap on" {
    assert_stable 1 "$WRITERS | length == 3" writers-stripped racy
    [[ $(grep '^Race ' "$RACEWATCH_LOG") == "Race $(report_query '.races[0].id'): "* ]]
}

@test "two programs whose writers have one name are two races" {
    for name in shop bank; do
        mkdir $name
        sed "s/requests_served/${name}_total/g" "$TARGET_SOURCES/c/counter.c" >$name/main.c
        gcc -D_GNU_SOURCE -O2 -g -pthread -I"$TARGET_SOURCES/c" -I"$ROOT/user" -o $name/$name "$PWD/$name/main.c"
        sample $name 'confirmed != []' ./$name/$name racy
    done
    run -66 "$RACEWATCH" report --baseline shop.data bank.data
    run -66 "$RACEWATCH" report --format json -o both.json shop.data bank.data
    jq --exit-status '[.races[].id] | unique | length == 2' both.json
}

@test "a released recording is still a baseline, and merges with a new one" {
    local old=$ROOT/tests/released/22f8f00/recordings/native.data
    sample new 'confirmed != []' counter racy
    assert_report '.races[0].id == "fb679a0300f621a3"'
    run -0 "$RACEWATCH" report --baseline "$old" new.data
    run -0 "$RACEWATCH" report --baseline new.data "$old"
    cat "$old" >>new.data
    assert_report '.races | length == 1'
}
