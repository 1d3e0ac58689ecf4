#!/usr/bin/env bats
# The HTML report in headless Chromium. The checks are in tests/reports/page.py.
# bats file_tags=waits

load helpers
load ../reports/reports

# check_page CLASS RECORDING...
check_page() {
    write_report html "${@:2}"
    write_report json "${@:2}"
    check page "$1"
}

@test "the page shows a function that is named in markup as text" {
    record_races 2 markup-clang
    check_page Markup "$RECORDING"
}

@test "the page searches, sorts, links and prints thousands of races from many pods" {
    mkdir fleet
    "$TARGETS/fleet" fleet 8 2000
    check_page Fleet fleet
}

@test "the page of a run that held nothing says so" {
    record_idleness
    check_page Blind "$RECORDING"
}
