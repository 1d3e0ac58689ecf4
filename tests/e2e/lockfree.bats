#!/usr/bin/env bats
# Correct lock-free code is never confirmed, however it is built, and the races beside it still are.
# lld, gold and mold fold identical code here.
# shellcheck disable=SC2016 # the variables in single quotes are jq's

load helpers
load lockfree

# cells KIND: the addresses that the target printed, as a JSON array.
cells() {
    sed -n "s/^$1 //p" "$TARGET_LOG" | jq --raw-input . | jq --slurp .
}

# holds_of_cells FILTER: of the report with its shared addresses, given $correct and $racy.
holds_of_cells() {
    "$RACEWATCH" report --shared --format json "$RECORDING" >report.json || (($? == RACE_FOUND)) || return
    jq --exit-status --argjson correct "$(cells correct)" --argjson racy "$(cells racy)" "
        def overlapped: [.shared[] | select(.holds > .holds_without_overlap) | .address];
        def confirmed: (.races | map(select(.verdict == \"confirmed\").id)) as \$ids
            | [.shared[] | select(.race | IN(\$ids[])) | .address];
        $1" report.json >/dev/null
}

# A recording says which addresses overlapped only once it has ended, so each try is twice as long.
overlap_at_every_cell() {
    local ms
    for ((ms = 400; ms < 20000 * SLOWDOWN; ms *= 2)); do
        "$RACEWATCH" record -p "$TARGET_PID" -o "$RECORDING" -d "${ms}ms" --budget 80% \
            >"$LOGS/racewatch" 2>&1 3>&- || (($? == RACE_FOUND)) || return
        holds_of_cells 'confirmed - $racy == []' || fail "correct code was confirmed" || return
        holds_of_cells '$correct + $racy - overlapped == []' && holds_of_cells "$1" && return
    done
    fail "some cell never overlapped, or this never held: $1"
}

# check COMPILER WAYS...: the races must be confirmed too, unless debug information is lacking.
check() {
    echo "built with: $*"
    mkdir "$*" && cd "$*" || return
    build_lockfree "$@"
    start_target ./program
    if has no-g || has lines || has split || has stripped || has internal; then
        overlap_at_every_cell '.races != []'
    else
        overlap_at_every_cell '$racy - confirmed == []'
    fi
    end_process "$TARGET_PID"
    cd .. || return
}

check_matrix() {
    local debug link
    for debug in g partial-g no-g; do
        for link in bfd lto lld; do check "$1" $debug $link; done
    done
    check "$1" g gold
    check "$1" partial-g gold
    check "$1" lines lto gold
    check "$1" stripped
}

@test "gcc" {
    check_matrix gcc
}

@test "clang" {
    check_matrix clang
}

@test "Debian's rustc, which leaves no mark" {
    check_matrix rustc
}

@test "a current rustc" {
    if [[ ! -x $(command -v "$RUSTC_CURRENT") ]]; then
        local why="NO CURRENT RUST: install micromamba or set RUSTC_CURRENT, then run make test"
        if [[ ${CI:-} == true ]]; then fail "$why"; else skip "$why"; fi
    fi
    check_matrix current-rustc
}

@test "clang's objects in a program that bears only gcc's mark" {
    check gcc partial-g clang-library
    check gcc partial-g clang-library gold
    check gcc stripped clang-library
    check gcc stripped clang-library no-comment
}

@test "mold, LLVM's merging of functions, and split DWARF" {
    check clang partial-g mold
    check clang g lto lld merged
    check gcc split clang-library lld
}

@test "inside a Go program" {
    check clang partial-g cgo
    check clang g cgo internal
}
