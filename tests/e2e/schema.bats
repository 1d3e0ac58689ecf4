#!/usr/bin/env bats
# The JSON report meets docs/report.schema.json, which describes every key that is written.
# bats file_tags=waits

load helpers
load ../reports/reports

assert_valid() {
    write_report json "$@"
    check schema report.json
}

@test "reports of Go, C and stripped code meet the schema, alone and merged" {
    mkdir all
    RECORDING=all/go.data record_races 1 shapes usage racy
    RECORDING=all/c.data record_races 2 markup-clang
    RECORDING=all/stripped.data record_races 1 counter-stripped racy
    RECORDING=all/idle.data record_idleness
    for recording in all/*; do assert_valid "$recording"; done
    assert_valid --shared all
    jq --exit-status '(.processes | length) == 4 and (.races | length) >= 4 and .shared != []' report.json
}

@test "the report of a version 1 recording meets the schema" {
    assert_valid "$ROOT/tests/unit/recording/version1.data"
}

@test "the schema's check refuses wrong, missing and undescribed keys" {
    write_report json "$ROOT/tests/unit/recording/version1.data"
    for change in '.races[0].verdict = "sure"' 'del(.races[0].accesses[1].stack[0].line)' \
        '.processes[0].pid = "1"' '.processes[0].stats.novelty = 1'; do
        jq "$change" report.json >changed.json
        run -1 check schema changed.json
        [[ $output == '$.'* ]]
    done
}
