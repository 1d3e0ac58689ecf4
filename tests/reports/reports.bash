# What the tests of the page, of SARIF and of the schema share. Load helpers first.

# check NAME ARGUMENTS...: runs tests/reports/NAME.py with the Python that has Debian's modules.
check() {
    /usr/bin/python3 -B "$ROOT/tests/reports/$1.py" "${@:2}" 3>&-
}

# write_report FORMAT ARGUMENTS...: into report.FORMAT.
write_report() {
    "$RACEWATCH" report --format "$1" -o "report.$1" "${@:2}" || (($? == RACE_FOUND))
}

# record_races COUNT TARGET ARGUMENTS...: into $RECORDING, whatever their verdicts.
record_races() {
    start_target "${@:2}"
    start_racewatch --budget 30%
    wait_for_report ".races | length >= $1" 120
    stop_racewatch
    stop_target
}

# A recording without races, of a process that gives nothing to hold.
record_idleness() {
    start_process sleep 600
    TARGET_PID=$STARTED_PID
    wait_until 30 grep -qx sleep "/proc/$TARGET_PID/comm"
    record_for 1
    assert_status 0
}
