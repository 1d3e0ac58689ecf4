# What the end-to-end tests share: `load helpers` at the top of a .bats file.
# A file with a setup or teardown of its own calls common_setup or common_teardown from it.
# shellcheck disable=SC2034 # the variables are for the tests

bats_require_minimum_version 1.5.0

ROOT=$(realpath "$(dirname "${BASH_SOURCE[0]}")/../..")
BUILD=$(cd "$ROOT" && realpath --canonicalize-missing "${BUILD:-build}")
RACEWATCH=$BUILD/racewatch
TARGETS=$BUILD/targets
TARGET_SOURCES=$ROOT/tests/targets
RACE_FOUND=66
SLOWDOWN=${TEST_SLOWDOWN:-1} # deadlines are so many times longer, as under emulation
# There, merely waking up costs more than the default budget. A test's own --budget overrides this.
SLOW_OPTIONS=()
if ((SLOWDOWN > 1)); then SLOW_OPTIONS=(--budget 80%); fi
LONG_PAUSES=(--budget 20% --max-pause 200ms)

setup() {
    common_setup
}

teardown() {
    common_teardown
}

# Each test runs in an empty folder of its own.
common_setup() {
    STARTED_PIDS=()
    ((EUID == 0)) || fail "these tests attach to processes and MUST RUN AS ROOT: use make test"
    [[ -x $RACEWATCH && -d $TARGETS ]] || fail "nothing is built in $BUILD: run make all targets"
    mkdir "$BATS_TEST_TMPDIR/work" "$BATS_TEST_TMPDIR/logs"
    cd "$BATS_TEST_TMPDIR/work" || return
    LOGS=$BATS_TEST_TMPDIR/logs
    RECORDING=$PWD/test.data
}

# Ends what the test started, newest first. bats shows the logs only if the test failed.
common_teardown() {
    local i
    for ((i = ${#STARTED_PIDS[@]} - 1; i >= 0; i--)); do
        end_process "${STARTED_PIDS[i]}"
    done
    if ((${#STARTED_PIDS[@]})); then tail --verbose --lines 60 "$LOGS"/*; fi
}

fail() {
    echo "$*" >&2
    return 1
}

require_current_go() {
    [[ -x $TARGETS/current-shapes ]] && return
    local why="NO CURRENT GO: install micromamba or set GO_CURRENT, then run make test"
    if [[ ${CI:-} == true ]]; then fail "$why"; else skip "$why"; fi
}

# marked_line go/tree.go write: the number of the line that has the comment "race: write".
marked_line() {
    local found
    found=$(grep -nE "race: $2( \*/)?\$" "$TARGET_SOURCES/$1" | cut -d: -f1)
    [[ $found =~ ^[0-9]+$ ]] || fail "$1 has no single line marked \"race: $2\"" || return
    echo "$found"
}

# --- Waiting

# poll SECONDS COMMAND...: whether the command succeeds before the time is up.
poll() {
    local deadline=$((SECONDS + $1 * SLOWDOWN))
    shift
    until "$@"; do
        ((SECONDS <= deadline)) || return 1
        sleep 0.05
    done
}

# wait_until SECONDS COMMAND...
wait_until() {
    poll "$@" || fail "after $1 s, still not true: ${*:2}"
}

# wait_for_line FILE REGEX [SECONDS]
wait_for_line() {
    wait_until "${3:-30}" grep -qE -- "$2" "$1"
}

# --- Processes

# Only a child of this shell counts, so an id that has been reused is never signalled.
is_running() {
    local stat fields
    { read -r stat <"/proc/$1/stat"; } 2>/dev/null || return 1
    read -ra fields <<<"${stat##*) }"
    # A process whose main thread has ended looks like a zombie, but has other threads.
    [[ ${fields[1]} == "$BASHPID" && (${fields[0]} != Z || ${fields[17]} -gt 1) ]]
}

has_ended() {
    ! is_running "$1"
}

end_process() {
    is_running "$1" || return 0
    kill -TERM "$1" 2>/dev/null || true
    kill -CONT "$1" 2>/dev/null || true
    poll 3 has_ended "$1" || kill -KILL "$1" 2>/dev/null || true
    wait "$1" 2>/dev/null || true
}

# start_process COMMAND...: runs it until the test ends. Sets STARTED_PID, and STARTED_LOG to the
# file that gets its output. A shell would have it ignore SIGINT, and bats would wait for fd 3.
start_process() {
    STARTED_LOG=$LOGS/${#STARTED_PIDS[@]}-$(basename "$1")
    : >"$STARTED_LOG"
    env --default-signal=INT,QUIT "$@" >>"$STARTED_LOG" 2>&1 3>&- &
    STARTED_PID=$!
    STARTED_PIDS+=("$STARTED_PID")
}

# wait_for_exit PID [SECONDS]: sets $status.
wait_for_exit() {
    wait_until "${2:-60}" has_ended "$1" || return
    status=0
    wait "$1" || status=$?
}

# --- Targets

is_ready_or_ended() {
    grep -qx ready "$STARTED_LOG" || has_ended "$STARTED_PID"
}

# start_tool NAME|PATH ARGUMENTS...: start_process for one of $TARGETS, which waits for its "ready".
start_tool() {
    local program=$1
    [[ $program == */* ]] || program=$TARGETS/$program
    start_process "$program" "${@:2}"
    poll 30 is_ready_or_ended || true
    grep -qx ready "$STARTED_LOG" || fail "$* did not become ready"
}

# start_target NAME|PATH ARGUMENTS...: the same, and sets TARGET_PID and TARGET_LOG.
start_target() {
    if [[ $1 == current-* ]]; then require_current_go; fi
    start_tool "$@" || return
    TARGET_PID=$STARTED_PID
    TARGET_LOG=$STARTED_LOG
}

assert_target_running() {
    is_running "$TARGET_PID" || fail "the target has ended"
}

# text_is_unchanged [PID]
text_is_unchanged() {
    "$TARGETS/text-diff" "${1:-$TARGET_PID}" >"$LOGS/text-diff"
}

# is_probed [SYMBOL]: whether the target's code has a probe, in that function if one is named.
is_probed() {
    ! text_is_unchanged "$TARGET_PID" && grep -q " ${1:-}" "$LOGS/text-diff"
}

is_parked() {
    grep -qs '^TracerPid:.[1-9]' "/proc/$TARGET_PID/task/"*/status
}

assert_text_unchanged() {
    text_is_unchanged "$TARGET_PID" || fail "the target's code differs from its files"
}

# The target must have lasted until now, and pass the checks that it makes on its way out.
stop_target() {
    local status
    assert_target_running && kill -TERM "$TARGET_PID" && wait_for_exit "$TARGET_PID" || return
    ((status == 0)) || fail "the target exited with $status"
}

# --- racewatch

# record_for SECONDS OPTIONS...: records the target into $RECORDING. Sets $status, $output, $stderr.
record_for() {
    run --separate-stderr timeout --kill-after 10 $(($1 + 60 * SLOWDOWN)) \
        "$RACEWATCH" record -p "$TARGET_PID" -o "$RECORDING" -d "$1s" "${SLOW_OPTIONS[@]}" "${@:2}" 3>&-
}

assert_status() {
    ((status == $1)) || fail "the exit status is $status, not $1"
}

# expect_race SECONDS OPTIONS...: records until a race is confirmed, which must be in time.
expect_race() {
    record_for $(($1 * SLOWDOWN)) "${@:2}" --halt-on-race
    assert_status "$RACE_FOUND"
}

# expect_possible_race OPTIONS...: records until there is a race, which must not be confirmed.
expect_possible_race() {
    start_racewatch "$@"
    wait_for_report '.races != []'
    stop_racewatch INT
    assert_status 0
}

# expect_quiet SECONDS OPTIONS...: nothing is confirmed, in a target that lasts the whole time.
expect_quiet() {
    record_for "$@" --halt-on-race
    assert_status 0 && assert_target_running && assert_report 'confirmed == []'
}

# expect_quiet_at REGEX HOLDS OPTIONS...: the same, until the stores of such functions have had so
# many holds. A recording gives these only once it has ended, so there are several, ever longer.
expect_quiet_at() {
    local seconds held=0
    for ((seconds = 1; held < $2; seconds += seconds / 2 + 1)); do
        ((seconds < 40 * SLOWDOWN)) || fail "$1 was held only $held times" || return
        expect_quiet "$seconds" "${@:3}" || return
        held=$((held + $(holds_at "$1")))
    done
}

holds_at() {
    # shellcheck disable=SC2016 # the variable is jq's
    "$RACEWATCH" report --shared --format json "$RECORDING" | jq --arg name "$1" \
        '[.shared[] | select(any(.writers[].function; . // "" | test($name))).holds] | add // 0'
}

# twin_stays_quiet FUNCTION TARGET ARGUMENTS...: through many holds at the store that is racy in its twin.
twin_stays_quiet() {
    start_target "${@:2}"
    expect_quiet_at "$1" "${HOLDS:-60}" --budget 60% "${SAMPLING[@]}"
    assert_text_unchanged
    stop_target
}

# start_racewatch OPTIONS...: records in the background. Sets RACEWATCH_PID and RACEWATCH_LOG.
# A test may set RACEWATCH_WRAPPER to a command that execs its arguments.
start_racewatch() {
    rm -f "$RECORDING"
    start_process "${RACEWATCH_WRAPPER[@]}" "$RACEWATCH" record -p "$TARGET_PID" -o "$RECORDING" "${SLOW_OPTIONS[@]}" "$@"
    RACEWATCH_PID=$STARTED_PID
    RACEWATCH_LOG=$STARTED_LOG
}

# stop_racewatch [SIGNAL]: sets $status.
stop_racewatch() {
    is_running "$RACEWATCH_PID" || fail "racewatch has already ended" || return
    kill -"${1:-INT}" "$RACEWATCH_PID"
    wait_for_exit "$RACEWATCH_PID"
}

# has_open NAME: whether racewatch has a descriptor of such a file.
has_open() {
    [[ $(readlink "/proc/$RACEWATCH_PID"/fd/*) == *"$1"* ]]
}

has_closed() {
    ! has_open "$1"
}

# wait_for_report FILTER [SECONDS]: until it is true of what a running racewatch has recorded.
wait_for_report() {
    wait_until "${2:-150}" report_is "$1"
}

# assert_refused TEXT COMMAND...: it fails with one line that has the text, and prints nothing else.
assert_refused() {
    run --separate-stderr timeout $((60 * SLOWDOWN)) "${@:2}" 3>&-
    assert_status 1 || return
    [[ -z $output && ${stderr:-} == *"$1"* && $stderr != *$'\n'* ]] ||
        fail "expected one line with \"$1\""
}

# assert_no_store FUNCTION [OPTIONS...]: racewatch knows the function, and would probe nothing in it.
assert_no_store() {
    assert_refused "no store that can be sampled" \
        "$RACEWATCH" record -p "$TARGET_PID" -o "$RECORDING" -d 1s --focus "^$1\$" "${@:2}"
}

# --- Reports

# Filters may use these. has_frame and has_line ask about an access.
JQ_DEFINITIONS=$(
    cat <<'JQ'
def confirmed: [.races[] | select(.verdict == "confirmed")];
def has_frame($regex): any(.stack[]; .function // "" | test($regex));
def has_line($file; $line): any(.stack[]; (.file // "" | endswith($file)) and .line == $line);
JQ
)

# report_query FILTER [JQ OPTIONS...]: runs jq on the JSON report of $RECORDING.
report_query() {
    local json
    json=$("$RACEWATCH" report --format json "$RECORDING") || (($? == RACE_FOUND)) || return
    jq --raw-output "${@:2}" "$JQ_DEFINITIONS $1" <<<"$json"
}

report_is() {
    [[ $(report_query "$@" 2>/dev/null) == true ]]
}

# assert_report FILTER [JQ OPTIONS...]: the filter gives true, and nothing else.
assert_report() {
    report_is "$@" && return
    "$RACEWATCH" report "$RECORDING" >&2 || true
    fail "not true of the report: $1"
}

# assert_race_between REGEX REGEX: a confirmed race has one function on each side, in either order.
assert_race_between() {
    # shellcheck disable=SC2016 # the variables are jq's
    assert_report 'any(confirmed[].accesses | ., reverse; (.[0] | has_frame($a)) and (.[1] | has_frame($b)))' \
        --arg a "$1" --arg b "$2"
}
