# Builds tests/targets/lockfree as ./program, in the ways that lockfree.bats names.

LOCKFREE=$TARGET_SOURCES/lockfree
RUSTC_CURRENT=${RUSTC_CURRENT:-$BUILD/rust-current/bin/rustc}

# has WORD: whether the build is one of that kind.
has() {
    [[ " $WAYS " == *" $1 "* ]]
}

# debug_level PART: 2 is all, 1 is lines only. Only the library goes without in a partial build.
debug_level() {
    if has no-g || { has partial-g && [[ $1 == library ]]; }; then
        echo 0
    elif has lines; then
        echo 1
    else
        echo 2
    fi
}

compile_c() {
    local part compiler=$1 flags=(-O2 -ffunction-sections -fPIE)
    if has lto; then flags+=(-flto) && LINK+=(-O2 -flto -ffunction-sections); fi
    if has split; then flags+=(-gsplit-dwarf); fi
    if has merged; then flags+=(-Xclang -fmerge-functions); fi
    for part in twins.c sites.cc library.c; do
        if [[ $part == library.c ]] && has clang-library; then compiler=clang flags+=(-fno-ident); fi
        "$compiler" "${flags[@]}" -g"$(debug_level "${part%.*}")" -c "$LOCKFREE/$part" || return
    done
    OBJECTS=(twins.o sites.o library.o)
}

compile_rust() {
    local flags=(--edition 2021 -O -Cpanic=abort -Cforce-unwind-tables) lto=()
    if has lto; then lto=(-Clto); fi
    "$1" "${flags[@]}" -Cdebuginfo="$(debug_level library)" --crate-type rlib "$LOCKFREE/library.rs" &&
        "$1" "${flags[@]}" -Cdebuginfo="$(debug_level sites)" --crate-type staticlib "${lto[@]}" \
            --extern library=liblibrary.rlib "$LOCKFREE/sites.rs"
    OBJECTS=(libsites.a)
    LINK+=("-Wl,--gc-sections")
}

# Go links every .syso in its package's folder.
link_with_go() {
    local mode=external
    if has internal; then mode=internal; fi
    gcc -D_GNU_SOURCE -O2 -g -DIN_GO -c "$LOCKFREE/driver.c" &&
        ld -r -o sites.syso driver.o "${OBJECTS[@]}" && cp "$LOCKFREE/cgo/main.go" . &&
        echo 'module lockfree' >go.mod &&
        CGO_ENABLED=1 CC=gcc go build -buildvcs=false -ldflags=-linkmode=$mode -o program .
}

# build_lockfree COMPILER WAYS...
build_lockfree() {
    WAYS=${*:2}
    LINK=(gcc)
    case $1 in
    gcc) compile_c gcc ;;
    clang) LINK=(clang) && compile_c clang ;;
    rustc) compile_rust /usr/bin/rustc ;;
    current-rustc) compile_rust "$RUSTC_CURRENT" ;;
    esac || return
    if has cgo; then link_with_go && return; fi

    local linker
    for linker in lld gold mold; do
        if has $linker; then LINK+=("-fuse-ld=$linker" "-Wl,--icf=all"); fi
    done
    gcc -D_GNU_SOURCE -O2 -g"$(debug_level driver)" -c "$LOCKFREE/driver.c" &&
        "${LINK[@]}" -pthread -o program driver.o "${OBJECTS[@]}" || return
    if has stripped; then strip program; fi
    if has no-comment; then objcopy --remove-section .comment program; fi
}
