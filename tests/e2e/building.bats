#!/usr/bin/env bats
# Building with other compilers and headers than Debian 12's.
# bats file_tags=waits

load helpers

# build OUTPUT MAKE_ARGUMENTS...: into the test's folder, free of the settings of CI.
build() {
    env -u MAKEFLAGS -u MAKELEVEL -u WERROR make --silent --always-make --directory "$ROOT" \
        "BUILD=$PWD" "$PWD/$1" "${@:2}" 3>&-
}

@test "a compiler's new warning stops only a build that asks for that" {
    echo '#warning "new in this release"' >newer.h
    local file newer=("CC=gcc -include $PWD/newer.h" "CLANG=clang -include $PWD/newer.h")
    for file in user/base/error.o bpf/racewatch.bpf.o targets/counter-clang; do
        run -0 build "$file" "${newer[@]}"
        [[ $output == *"new in this release"* ]]
        run -2 build "$file" "${newer[@]}" WERROR=-Werror
    done
}

@test "the demangler's header is found where Red Hat puts it" {
    cp -R /usr/include/libiberty include
    export -f build
    # shellcheck disable=SC2016 # the inner shell expands it
    ROOT=$ROOT unshare --mount bash -ec 'mount -t tmpfs none /usr/include/libiberty
        build user/symbols/names.o "CPPFLAGS=-isystem $PWD/include" WERROR=-Werror'
}
