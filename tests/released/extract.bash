# Filters that make-fixtures applies to a release's output, and released.bats to this build's.

json_keys() {
    jq --raw-output 'paths | select(last | type == "string") |
        map(if type == "number" then "[]" else ".\(.)" end) | add' | LC_ALL=C sort -u
}

# The series that come from the state, and not from the time since the agent started.
metrics_of_races() {
    grep -E '^racewatch_(races|race_last_seen_timestamp_seconds|race_overlaps_total)[{ ]' | LC_ALL=C sort
}
