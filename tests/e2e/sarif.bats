#!/usr/bin/env bats
# SARIF from real recordings. The rules that every file must meet are in tests/reports/sarif.py.
# shellcheck disable=SC2016 # the variables in single quotes are jq's
# bats file_tags=waits

load helpers
load ../reports/reports

write_sarif() {
    write_report sarif "$@" "$RECORDING"
    check sarif report.sarif
}

# assert_results FILTER [JQ OPTIONS...]: the filter gives true for the array of results.
assert_results() {
    local place='def place: .physicalLocation | [.artifactLocation.uri, .region.startLine];'
    jq --exit-status "${@:2}" "$place .runs[0].results | $1" report.sarif >/dev/null && return
    cat report.sarif >&2
    fail "not true of the results: $1"
}

# As the binary spells it, which is not $ROOT if the checkout has moved since the build.
root_in_recording() {
    report_query 'first(.races | .. | .file? // "" | capture("(?<root>.*)/tests/targets/")).root'
}

@test "SARIF shows a Go race at its write, with the read beside it and both stacks" {
    start_target shapes setter racy
    expect_race 90 --budget 30% --watch main.batchLimit
    write_sarif --source-root "$(root_in_recording)"
    assert_results '.[0] | .ruleId == "data-race" and .level == "error"
        and .partialFingerprints["raceId/v1"] == $id
        and (.message.text | startswith("Data race on main.batchLimit: this write in main."))
        and (.locations[0] | place) == [$file, $write]
        and (.relatedLocations[0] | place) == [$file, $read]
        and [.codeFlows[].threadFlows[0].locations[-1].location | place[1]] == [$write, $read]
        and all(.codeFlows[].threadFlows[0].locations; any(.location.message.text | test("^started by")))' \
        --arg id "$(report_query '.races[0].id')" --arg file tests/targets/go/setter.go \
        --argjson write "$(marked_line go/setter.go write)" \
        --argjson read "$(marked_line go/setter.go read)"
}

@test "SARIF keeps names as text, encodes paths, and shows outside code at its caller" {
    record_races 2 markup-clang
    write_sarif --source-root "$(root_in_recording)/"
    assert_results 'length == 2 and all(.locations[0] | place[0] == "tests/targets/c/markup.c")
        and any(.message.text | contains("</script><img src=x onerror=alert(1)>"))'
    write_sarif
    assert_results 'any(.locations[0] | place[0] == "file:///generated/a%20b/50%25%23%C3%BC%3F.c")'
}

@test "SARIF shows stripped code at its module, under the same fingerprint in every run" {
    record_races 1 counter-stripped racy
    write_sarif --source-root "$ROOT"
    assert_results '.[0].locations[0] | (place | (.[0] | test("^file:///.*/counter-stripped$"))
        and .[1] == null) and (.message.text | test("in counter-stripped\\+0x"))'
    local first
    first=$(jq '.runs[0].results[0].partialFingerprints' report.sarif)
    record_races 1 counter-stripped racy
    write_sarif
    assert_results '.[0].partialFingerprints == $first' --argjson first "$first"
}

@test "SARIF of a run without races has no results, and admits a cut" {
    record_idleness
    truncate --size -1 "$RECORDING"
    write_sarif
    assert_results '. == []'
    grep -q 'is incomplete' report.sarif
}
