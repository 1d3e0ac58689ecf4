#!/usr/bin/env bats
# Verdicts in ordinary native code, as it is sampled and when a recording is judged again.
# shellcheck disable=SC2016 # the variables in single quotes are jq's
# bats file_tags=waits

load helpers

COMPILERS=(gcc clang 'g++ -x c++' 'clang++ -x c++')
# A race's verdict and variable, as far as that does not depend on the pointer.
VERDICTS='([.races[] | "\(.verdict) \([.sightings[].accesses[].variable | values][0] // "" | sub(".*->(last_used|flags)"; "item") | sub(".*->"; ""))"] | sort)'
ORDINARY='["confirmed coarse_clock", "confirmed item", "confirmed length"]'

setup() {
    common_setup
    unset DEBUGINFOD_URLS
}

# build COMPILER NAME FLAGS...: ./program, from a copy of the source in ./built.
build() {
    echo "built by $1"
    install -D --preserve-timestamps "$TARGET_SOURCES/c/$2.c" "built/$2.c"
    rm -f program
    $1 -O2 -g -pthread "${@:3}" -o program "$PWD/built/$2.c"
}

# sample_until FILTER PROGRAM ARGUMENTS...
sample_until() {
    start_target "${@:2}"
    start_racewatch --budget 20%
    wait_for_report "$1" 60
    stop_racewatch
    end_process "$TARGET_PID"
}

# again FILTER OPTIONS...: asks about the recording as it is judged with those.
again() {
    { "$RACEWATCH" report --format json "${@:2}" "$RECORDING" || (($? == RACE_FOUND)); } >again.json &&
        jq --exit-status "$1" again.json >/dev/null
}

@test "a cast, a call, a named constant and a volatile keep no race from being confirmed" {
    for compiler in "${COMPILERS[@]}"; do
        build "$compiler" ordinary
        sample_until "$VERDICTS == $ORDINARY" ./program racy
        start_target ./program correct
        expect_quiet_at 'tick_clock|touch_item|resize_queue' 40 --budget 40%
        assert_report '.races == []'
        end_process "$TARGET_PID"
    done
}

@test "a race on a volatile says so, and one option leaves it out" {
    build gcc ordinary
    sample_until "$VERDICTS == $ORDINARY" ./program racy
    assert_report '[.races[] | select(any(.accesses[]; .volatile)).variable] == ["coarse_clock"]'
    [[ $(grep -c '^  Volatile: .*--no-volatile' "$RACEWATCH_LOG") == 1 ]]
    again "$VERDICTS == ${ORDINARY}[1:] and .stats.races_suppressed == 1" --no-volatile

    start_target ./program racy
    start_racewatch --budget 20% --no-volatile
    wait_for_report "$VERDICTS == ${ORDINARY}[1:] and .stats.races_suppressed == 1"
}

@test "an OpenMP loop without its reduction is confirmed, and an atomic write is not" {
    for compiler in "${COMPILERS[@]}"; do
        build "$compiler" reduction -fopenmp
        OMP_WAIT_POLICY=passive sample_until 'confirmed != []' ./program racy
        assert_report 'any(confirmed[0].accesses[]; .kind == "write" and has_line("reduction.c"; $line))' \
            --argjson line "$(marked_line c/reduction.c sum)"
        OMP_WAIT_POLICY=passive sample_until '.stats.overlaps >= 5' ./program correct
        assert_report 'confirmed == []'
    done
}

@test "a Cell that a wrong Sync shares is confirmed, at its user's function" {
    for rustc in /usr/bin/rustc "${RUSTC_CURRENT:-$BUILD/rust-current/bin/rustc}"; do
        [[ -x $rustc ]] || rustc=rustc
        "$rustc" --edition 2021 -O -g -o program "$TARGET_SOURCES/rust/cell.rs"
        sample_until 'confirmed != []' ./program count
        local counting
        counting=$(report_query '.races[0].id')
        sample_until 'confirmed != []' ./program set
        assert_race_between cell::set cell::look
        assert_report '.races[0].id != $id' --arg id "$counting"
        start_target ./program correct
        expect_quiet_at . 40 --budget 40%
        end_process "$TARGET_PID"
    done
}

@test "a stripped build is judged again as its -g build is live, from a debug file and a checkout" {
    for compiler in "${COMPILERS[@]}"; do
        rm -rf symbols checkout
        build "$compiler" ordinary
        mkdir symbols checkout
        objcopy --only-keep-debug program symbols/program.debug
        strip program
        cp built/ordinary.c checkout
        rm -r built

        start_target ./program racy
        start_racewatch --budget 20%
        wait_until 60 again "$VERDICTS == $ORDINARY and .stats.dropped.atomic > 0" \
            --debug-dir symbols --source-dir checkout
        stop_racewatch
        end_process "$TARGET_PID"
        assert_report 'confirmed == [] and all(.races[].reason; test("program has no debug information.*--debug-dir"))'
        again 'all(.races[]; any(.accesses[].source_line; . != null))' --debug-dir symbols --source-dir checkout
        again 'any(.races[].reason; . // "" | test("built/ordinary.c cannot be read.*--source-dir"))' --debug-dir symbols
    done
}

@test "coverage counters are dropped when the symbols show them" {
    mkdir symbols
    cp "$TARGETS/memset-cover" symbols
    strip -o program symbols/memset-cover
    GCOV_PREFIX=$PWD sample_until '.races != []' ./program correct copy
    again '.races == [] and .stats.dropped.runtime > 0' --debug-dir symbols
}

@test "another version of the source judges nothing" {
    build clang ordinary
    mkdir symbols checkout
    cp program symbols
    sed 1d built/ordinary.c >checkout/ordinary.c
    rm -r built
    sample_until '.races | length == 4' ./program racy
    assert_report 'all(.races[].reason; test("built/ordinary.c cannot be read"))'
    again '.races | length == 4 and all(.reason | test("may have changed"))' --debug-dir symbols --source-dir checkout
}

@test "--source-dir needs a folder, and the build" {
    run -2 "$RACEWATCH" report --debug-dir . --source-dir missing
    [[ $output == *"--source-dir: cannot open 'missing'"* ]]
    run -2 "$RACEWATCH" report --source-dir .
    [[ $output == *"needs --debug-dir"* ]]
}
