#!/usr/bin/env bats
# Stripped programs and their separate debug files.
# shellcheck disable=SC2016 # the variables in single quotes are jq's
# bats file_tags=waits

load helpers

setup() {
    common_setup
    unset DEBUGINFOD_URLS
    export DEBUGINFOD_CACHE_PATH=$PWD/cache no_proxy=127.0.0.1
    mkdir debug
}

# split_target NAME: leaves ./program and debug/program.debug, and sets BUILD_ID.
split_target() {
    objcopy --only-keep-debug --compress-debug-sections "$TARGETS/$1" debug/program.debug
    strip -o program "$TARGETS/$1"
    BUILD_ID=$(readelf --notes program | sed -n 's/.*Build ID: //p')
}

record_counter() {
    start_target ./program racy
    expect_race 90 --budget 20% "$@"
}

record_bare_counter() {
    start_target ./program racy
    expect_possible_race --budget 20%
}

assert_symbolized() {
    assert_report 'all(confirmed[0].accesses[].stack; .[0].function == "count_request" and
        .[0].line == $write and .[1].function == "serve" and .[1].line == $call)' \
        --argjson write "$(marked_line c/counter.c write)" --argjson call "$(marked_line c/counter.c call)"
}

assert_bare() {
    assert_report 'all(.races[0].accesses[].stack[0]; .function == null and .build_id == $id and
        (.module | endswith("/program")) and .module_address != null)' --arg id "$BUILD_ID"
}

# report_json OPTIONS...: without root's capabilities.
report_json() {
    setpriv --bounding-set -all "$RACEWATCH" report --format json "$@" "$RECORDING" || (($? == RACE_FOUND))
}

# A debuginfod server is a tree of files. Sets SERVER_URL, and SERVER_LOG to its log of requests.
start_server() {
    mkdir -p "served/buildid/$BUILD_ID"
    mv debug/program.debug "served/buildid/$BUILD_ID/debuginfo"
    start_process python3 -u -m http.server --bind 127.0.0.1 --directory served 0
    SERVER_LOG=$STARTED_LOG
    wait_for_line "$SERVER_LOG" '^Serving HTTP'
    SERVER_URL=$(grep -oE 'http://127.0.0.1:[0-9]+' "$SERVER_LOG")
}

@test "a stripped program's frames have module, offset and build id, and are symbolized afterwards" {
    split_target counter
    record_bare_counter
    grep -qF '(program+0x' "$RACEWATCH_LOG"
    assert_bare
    stop_target
    rm program
    report_json >before.json
    report_json --debug-dir debug >after.json
    jq --exit-status --slurpfile before before.json \
        --argjson write "$(marked_line c/counter.c write)" --argjson call "$(marked_line c/counter.c call)" '
        [.races[] | .id, .verdict] == [$before[0].races[] | .id, "confirmed"] and
        all(.races[0].accesses[].stack; .[0].function == "count_request" and .[0].line == $write and
            .[1].line == $call)' after.json
}

@test "a debuglink gives lines, the variable, and the evidence that confirms clang's code" {
    split_target counter-clang
    objcopy --add-gnu-debuglink debug/program.debug program
    mv debug .debug
    record_counter
    assert_symbolized
    [[ $output == *requests_served* ]]
}

@test "--debug-dir finds an unstripped copy under any name, past a FIFO at the debuglink" {
    split_target counter
    objcopy --add-gnu-debuglink debug/program.debug program
    mkfifo program.debug debug/fifo
    rm debug/program.debug
    cp program "$TARGETS/counter" "$TARGETS/memset" debug
    record_counter --debug-dir debug
    assert_symbolized
}

@test "a debug file that the target's user may not read is not used" {
    split_target counter
    objcopy --add-gnu-debuglink debug/program.debug program
    install --mode 600 --owner nobody debug/program.debug program.debug
    start_target "$(command -v setpriv)" --bounding-set -all ./program racy
    expect_possible_race --budget 20%
    assert_bare
    chmod 644 program.debug
    expect_race 90 --budget 20%
    assert_symbolized
}

@test "debuginfod is asked only when DEBUGINFOD_URLS is set" {
    split_target counter
    start_server
    record_bare_counter
    assert_bare
    run ! grep GET "$SERVER_LOG"
    [[ ! -e cache ]]
    DEBUGINFOD_URLS=$SERVER_URL expect_race 90 --budget 20%
    assert_symbolized
    grep "GET /buildid/$BUILD_ID/debuginfo" "$SERVER_LOG"
    [[ $(ldd "$RACEWATCH") != *debuginfod* ]]
}
