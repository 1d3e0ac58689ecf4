#!/usr/bin/env bats
# Writes that take no probe themselves: those that a library makes for the program, and vector, string
# and atomic stores. scripts/bench-detection times Go's at default settings.
# shellcheck disable=SC2016 # the variables in single quotes are jq's

load helpers

# finds FILE MARK OPERATION TARGET ARGUMENTS...: a confirmed write names the operation and that line.
finds() {
    start_target "${@:4}"
    start_racewatch --budget 30% "${SAMPLING[@]}"
    wait_for_report "any(confirmed[].accesses[];
        .kind == \"write\" and (.via // \"\" | test(\"$3\")) and .stack[0].line == $(marked_line "$1" "$2"))"
    stop_racewatch
    assert_text_unchanged
    stop_target
}

# other_side_is FILE MARK [OPERATION]
other_side_is() {
    assert_report 'any(confirmed[].accesses[]; .stack[0].line == $line and ($via == "" or .via == $via))' \
        --argjson line "$(marked_line "$1" "$2")" --arg via "${3:-}"
}

# stays_quiet HOLDS TARGET ARGUMENTS...: also until the report satisfies UNTIL.
stays_quiet() {
    start_target "${@:2}"
    start_racewatch --budget 60% "${SAMPLING[@]}"
    wait_for_report ".stats.holds >= $1 and (${UNTIL:-true})" 180
    stop_racewatch
    assert_report '.races == []'
    assert_text_unchanged
    stop_target
}

finds_in_go() {
    finds go/closesend.go write '^close of a channel$' "$1" close-send racy
    other_side_is go/closesend.go read 'send on a channel'
    finds go/addwait.go write '^WaitGroup.Add$' "$1" add-wait racy
    other_side_is go/addwait.go read WaitGroup.Wait
    finds go/sortshared.go write '^sort.Slice$' "$1" sort-shared racy
    finds go/buffer.go write 'Buffer..WriteString$' "$1" buffer racy
    other_side_is go/buffer.go read
}

@test "close, Add, a sort and a Buffer: Debian's Go, stripped" { finds_in_go shapes-stripped; }
@test "close, Add, a sort and a Buffer: current Go, stripped" { finds_in_go current-shapes-stripped; }

finds_behind_interfaces() {
    start_target "$1" generator racy
    start_racewatch --budget 30%
    wait_for_report "[confirmed[0].sightings[].accesses[] | select(.kind == \"write\").frame.line] | unique
        == [$(marked_line go/generator.go pick), $(marked_line go/generator.go id)]"
    stop_racewatch
    assert_report '.races | length == 1 and all(.[0].accesses[].via; test("Rand..Int(n|63)$"))'
    stop_target
    finds go/generator.go digest 'sha256.*Write$' "$1" hash racy
    finds go/generator.go checksum 'fnv.*Write$' "$1" hash racy
}

@test "a generator and hashes, beside busier ones: Debian's Go" { finds_behind_interfaces shapes-stripped; }
@test "a generator and hashes, beside busier ones: current Go" { finds_behind_interfaces current-shapes-stripped; }

@test "an atomic write races with a plain read in Go" {
    local target
    for target in shapes-stripped current-shapes-stripped; do
        finds go/tally.go write '' "$target" tally racy
        other_side_is go/tally.go read
    done
}

@test "their twins" {
    local twin
    for twin in close-send:closeResults add-wait:Task sort-shared:orderFilters buffer:logLine \
        generator:newRequestID hash:addTo tally:countRequest; do
        SAMPLING=(--focus "${twin#*:}")
        stays_quiet 60 shapes "${twin%:*}" correct -background=false
    done
}

@test "a close may meet receivers, and an Add may meet another, or a Wait if it is not the first" {
    local target
    for target in shapes current-shapes; do
        stays_quiet 1000 "$target" quiet-library -background=false
        assert_report '.stats.overlaps > 0'
    done
}

finds_in_c() {
    finds c/library.c free '^free$' "$1" racy free
    other_side_is c/library.c route
    finds c/library.c strcpy strcpy "$1" racy strcpy
    finds c/library.c snprintf snprintf "$1" racy snprintf
}

@test "free, strcpy and snprintf: gcc" { finds_in_c library; }
@test "free, strcpy and snprintf: clang" { finds_in_c library-clang; }
@test "free, strcpy and snprintf: fortified, through the GOT" { finds_in_c library-got; }

@test "free writes the whole of a glibc block" {
    finds c/library.c free '^free$' library racy block
    other_side_is c/library.c count
    assert_report 'any(confirmed[].accesses[]; .via == "free" and .size >= 64)'
}

@test "a thread is parked at a call through the GOT" {
    SAMPLING=(--max-pause 200ms --focus '^reload_rules$')
    start_target library-got correct free
    start_racewatch --budget 60% "${SAMPLING[@]}"
    wait_for_report '.stats.holds_parked > 0'
    stop_racewatch
    assert_report '.races == []'
    stop_target
}

@test "a call that may get no input is only a possible write" {
    start_target library racy read
    expect_possible_race --budget 30%
    assert_report '.races[0] | .accesses[1].via == "read" and (.reason | test("no input"))'
}

finds_in_cpp() {
    finds cpp/library.cc assign '^std::string::assign$' "$1" racy string
    finds cpp/library.cc delete '^operator delete$' "$1" racy delete
}

@test "a string's assignment and delete: gcc" { finds_in_cpp cpp-library; }
@test "a string's assignment and delete: clang" { finds_in_cpp cpp-library-clang; }

# reports MARK OPERATION TARGET SHAPE: whatever the verdict, which rests on how the reader is compiled.
reports() {
    start_target "$3" racy "$4"
    start_racewatch --budget 30%
    wait_for_report "any(.races[].accesses[];
        .via == \"$2\" and .stack[0].line == $(marked_line cpp/library.cc "$1"))"
    stop_racewatch
    end_process "$TARGET_PID"
}

@test "containers: libstdc++" {
    reports emplace 'insertion into a map or set' cpp-library map
    reports push std::list::insert cpp-library list
    reports session 'insertion into a hash table' cpp-library hash
}

@test "containers: libc++" {
    reports assign std::string::assign cpp-library-libc++ string
    reports emplace 'insertion into a map or set' cpp-library-libc++ map
}

@test "the native twins" {
    local shape
    for shape in free block snprintf; do stays_quiet 20 library-got correct "$shape"; done
    for shape in string map list hash delete; do stays_quiet 100 cpp-library correct "$shape"; done
}

@test "strings that change hands, and const calls on both sides" {
    local target
    for target in cpp-library cpp-library-clang cpp-library-libc++; do
        stays_quiet 500 "$target" correct shared
    done
}

@test "threads that free each other's blocks, with each allocator" {
    local allocator
    for allocator in libc.so.6 libjemalloc.so.2 libtcmalloc_minimal.so.4; do
        stays_quiet 600 /usr/bin/env LD_PRELOAD="$allocator" "$TARGETS/blocks"
    done
}

finds_unprobed() {
    local shape
    for shape in vector:route string:route atomic:choice release:choice; do
        finds c/unprobed.c "${shape%:*}" '' "$1" racy "${shape%:*}"
        other_side_is c/unprobed.c "${shape#*:}"
    done
}

@test "vector, string and atomic stores: gcc" { finds_unprobed unprobed; }
@test "vector, string and atomic stores: clang" { finds_unprobed unprobed-clang; }

@test "a vector store, through a debug register" {
    SAMPLING=(--no-uprobes)
    finds c/unprobed.c vector '' unprobed racy vector
}

@test "their twins, with threads parked at the neighbour" {
    local shape
    SAMPLING=(--max-pause 200ms)
    for shape in vector string; do stays_quiet 10 unprobed correct "$shape"; done
    UNTIL='.stats.holds_parked > 0' stays_quiet 10 unprobed correct atomic
    assert_report '.stats.holds_parked > 0'
}

@test "an atomic write may meet an atomic read, and an exchange that may fail is not held" {
    local target
    for target in unprobed unprobed-clang unprobed-dwarf4; do
        stays_quiet 200 "$target" racy atomics
        assert_report '.stats.dropped.atomic > 0'
    done
    start_target unprobed racy exchange
    assert_no_store choose_if_none
}

@test "an atomic load that gcc has merged with a plain one is not confirmed" {
    start_target unprobed racy merged
    start_racewatch --budget 30%
    wait_for_report '.stats.overlaps >= 50'
    stop_racewatch
    assert_report 'confirmed == []'
}

@test "the summary names the libraries that are not covered" {
    start_target cpp-library correct string
    record_for 1
    run -0 "$RACEWATCH" report "$RECORDING"
    [[ $output == *"libraries: not covered, but for known calls: "*libstdc++.so.6* ]]
}
