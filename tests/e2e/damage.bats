#!/usr/bin/env bats
# Programs that run well, but whose files are damaged where the loader does not look.
# bats file_tags=waits

load helpers

# Offsets in ELF's headers.
E_SHOFF=40 E_SHNUM=60 SH_OFFSET=24 SH_SIZE=32 SH_ENTRY=64 CH_SIZE=8

setup() {
    common_setup
    unset DEBUGINFOD_URLS
    cp "$TARGETS/counter" program
}

peek() {
    od --address-radix n --format u8 --skip-bytes "$1" --read-bytes 8 program | tr -d ' '
}

overwrite_at() {
    dd of=program bs=64K oflag=seek_bytes seek="$1" conv=notrunc status=none
}

# poke OFFSET VALUE [BYTES]
poke() {
    local i
    for ((i = 0; i < ${3:-8}; i++)); do
        printf %b "\\x$(printf %02x $((($2 >> 8 * i) & 255)))"
    done | overwrite_at "$1"
}

header_of() {
    local index
    index=$(readelf --wide --sections program | sed -n "s/^ *\[ *\([0-9]*\)\] $1 .*/\1/p")
    echo $(($(peek $E_SHOFF) + SH_ENTRY * index))
}

# scramble SECTION SPARED: the same noise each time, after the first SPARED bytes.
scramble() {
    local header
    header=$(header_of "$1")
    seq 100000 | gzip | tail --bytes $(($(peek $((header + SH_SIZE))) - $2)) |
        overwrite_at $(($(peek $((header + SH_OFFSET))) + $2))
}

# Whether the race is confirmed depends on how much debug information is left.
assert_sampled() {
    start_target ./program racy
    start_racewatch --budget 20%
    wait_for_report '.races != []'
    stop_racewatch
    assert_report .complete
    stop_target
}

assert_refused_for() {
    start_target ./program racy
    assert_refused "$1" "$RACEWATCH" record -p "$TARGET_PID" -o "$RECORDING" -d 1s
    stop_target
}

@test "garbage in .debug_info" {
    scramble .debug_info 40
    assert_sampled
    assert_report 'all(.races[0].accesses[]; has_frame("count_request"))'
}

@test "a .debug_info that is cut short, and a .debug_line past the end of the file" {
    poke $(($(header_of .debug_info) + SH_SIZE)) 100
    poke $(($(header_of .debug_line) + SH_SIZE)) $((1 << 40))
    assert_sampled
    assert_report 'confirmed == []'
}

@test "garbage in .eh_frame" {
    scramble .eh_frame 24
    assert_sampled
    assert_status "$RACE_FOUND"
}

@test "garbage in .symtab" {
    scramble .symtab 0
    assert_sampled
}

@test "a compressed section that claims a terabyte" {
    objcopy --compress-debug-sections=zlib-gabi program
    poke $(($(peek $(($(header_of .debug_info) + SH_OFFSET))) + CH_SIZE)) $((1 << 40))
    assert_sampled
    assert_report '.races[0].accesses[0].stack[0] | .function == "count_request" and .file == null'
}

@test "section headers that are cut off leave nothing to probe" {
    truncate --size $(($(peek $E_SHOFF) + 100)) program
    start_target ./program racy
    record_for 1
    assert_status 0
    assert_report '.races == []'
    stop_target
}

@test "a symbol table of gigabytes is refused" {
    poke $(($(header_of .symtab) + SH_SIZE)) $((3 << 30))
    truncate --size 4G program
    assert_refused_for "MiB of symbols"
}

@test "millions of section headers are refused" {
    poke $(($(peek $E_SHOFF) + SH_SIZE)) 50000000
    poke $E_SHNUM 0 2
    truncate --size 4G program
    assert_refused_for "damaged section headers"
}
