#!/usr/bin/env bats
# BCC is for the tests only: it brings in LLVM, which a server should not have to install.

setup() {
    racewatch=${RACEWATCH:-${BUILD:-build}/racewatch}
}

@test "racewatch loads neither libbcc nor LLVM, even through another library" {
    libraries=$(ldd "$racewatch" | awk '{ print $1 }')
    echo "$libraries"
    [[ $libraries == *libbpf.so* ]]
    [[ $libraries != *libbcc* && $libraries != *LLVM* && $libraries != *libclang* ]]
}

@test "racewatch holds no static copy of them" {
    nm --demangle "$racewatch" >"$BATS_TEST_TMPDIR/symbols"
    grep -q ' image_symbolize$' "$BATS_TEST_TMPDIR/symbols"
    run grep -E ' (bcc_|LLVM|llvm::|ebpf::)' "$BATS_TEST_TMPDIR/symbols"
    [[ $status == 1 ]]
}
