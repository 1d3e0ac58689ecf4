#!/usr/bin/env bats
# What a report says of code that has no names, and how such a race is picked out.
# shellcheck disable=SC2016 # the variables in single quotes are jq's
# bats file_tags=waits

load helpers

setup() {
    common_setup
    unset DEBUGINFOD_URLS
}

# record_stripped TARGET ARGUMENTS...: the program is ./program.
record_stripped() {
    strip -o program "$TARGETS/$1"
    start_target ./program "${@:2}"
    start_racewatch --budget 20%
    wait_for_report '.races != []'
    stop_racewatch
}

# Each line of code starts where objdump has an instruction, and they follow each other as there.
assert_code_is_objdumps() {
    local all side shown
    all=$(objdump --disassemble --no-show-raw-insn program | sed -nE 's/^ +([0-9a-f]+):.*/0x\1/p' | xargs)
    for side in 0 1; do
        shown=$(report_query ".races[0].accesses[$side].code | map(.[3:] | split(\" \")[0]) | join(\" \")")
        [[ $shown == 0x*\ 0x* && " $all " == *" $shown "* ]] || fail "objdump has no $shown"
    done
}

# assert_picks_out TEXT: the race, for --symbol and as a suppression.
assert_picks_out() {
    run -66 "$RACEWATCH" report --fail-on possible --symbol "$1" "$RECORDING"
    run -0 "$RACEWATCH" report --fail-on possible --suppressions <(echo "race:$1") "$RECORDING"
    [[ $output == *"1 suppressed"* && $output != *"matched nothing"* ]]
}

@test "the report has the instructions, and the section and offset of a global" {
    record_stripped counter racy
    assert_code_is_objdumps
    assert_report 'all(.races[0].accesses[]; .stack[0].module_address as $at |
        .code | map(select(startswith("=>"))) | length == 1 and (.[0] | startswith("=> \($at) ")))'

    local address section expected
    address=0x$(nm "$TARGETS/counter" | awk '$3 == "requests_served" { print $1 }')
    section=0x$(objdump --section-headers program | awk '$2 == ".bss" { print $4 }')
    printf -v expected 'Global: program+%#x (.bss+%#x)' "$address" $((address - section))
    grep -qF "$expected" "$RACEWATCH_LOG"
    grep -qE "^    => 0x[0-9a-f]+  .*$(printf %#x "$address")" "$RACEWATCH_LOG"
}

@test "a library's access is shown at its call, which is named" {
    record_stripped memset racy
    assert_code_is_objdumps
    assert_report 'any(.races[0].accesses[]; .via != null and
        any(.code[]; test("^=> .* (call|jmp).* <mem[a-z]+>$")))'
}

@test "the nearest exported symbol is marked as another function" {
    gcc -x c -O0 -pthread -rdynamic -o unstripped - <<'END'
#include <pthread.h>
#include <stdio.h>
#include <unistd.h>
static long count;
void exported(void) {}
static void *hidden(void *_) { for (;; usleep(100)) count++; }
int main(void) { pthread_create(&(pthread_t){0}, 0, hidden, 0); dprintf(1, "ready\n"); hidden(0); }
END
    TARGETS=$PWD record_stripped unstripped

    local start at
    start=0x$(nm unstripped | awk '$3 == "exported" { print $1 }')
    at=$(report_query '.races[0].accesses[1].stack[0].module_address')
    grep -qF "which is another function: $(printf 'exported+%#x' $((at - start)))" "$RACEWATCH_LOG"
}

@test "the command in the report symbolizes the race" {
    local path="$PWD/it's a \$(recording)"
    RECORDING=$path record_stripped counter racy
    mkdir DIR
    cp "$TARGETS/counter" DIR
    run env PATH="${RACEWATCH%/*}:$PATH" sh -c "$(grep -m1 '^    racewatch report ' "$RACEWATCH_LOG")"
    [[ $output == *"#0 count_request "*"counter.c:$(marked_line c/counter.c write) "* ]]
    [[ $output != *"Code of"* ]]

    cp "$TARGETS/counter" FILE
    cp "$path" another
    run sh -c "$("$RACEWATCH" report "$path" another | grep '^    addr2line ')"
    [[ $output == count_request*"counter.c:$(marked_line c/counter.c write)"* ]]
}

@test "a race is picked out by its id, its instruction or its global" {
    record_stripped counter racy
    local id
    id=$(report_query '.races[0].id')
    assert_picks_out "$id"
    assert_picks_out "${id:0:8}"
    assert_picks_out "program+$(report_query '.races[0].accesses[1].global.module_address')"
    assert_picks_out "program+$(report_query '.races[0].accesses[1].stack[0].module_address')"
    run -0 "$RACEWATCH" report --fail-on possible --symbol program+0x1 "$RECORDING"
    # Whichever side is held, and wherever in the function, it has this caller.
    assert_picks_out "program+$(report_query '.races[0].accesses[1].stack[1].module_address')"

    printf 'race:%s\n\nrace_top:program+0x1\n' "$id" >known
    start_racewatch --budget 20% --suppressions known --fail-on possible
    wait_for_report '.stats.races_suppressed == 1'
    stop_racewatch
    assert_status 0
    [[ $(tail -n 2 "$RACEWATCH_LOG") == $'Suppressions that matched nothing in this process:\n  known, line 3: race_top:program+0x1' ]]
}
