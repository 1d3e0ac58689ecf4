#!/bin/bash
# Writes the first inputs of one fuzzer.
#
#     tests/fuzz/make-seeds.bash NAME FOLDER
set -euo pipefail

name=$1
out=$2
seeds=tests/fuzz/seeds
clang=${CLANG:-clang}

# Without start-up code or padding, nearly every byte is one that matters.
SMALL=(-O2 -shared -fPIC -nostdlib '-Wl,-z,noseparate-code,-z,norelro,--build-id')

link_go() {
    gcc -static -nostdlib -Wl,-N,-Ttext=0x1000,--build-id=none,--no-warn-rwx-segments \
        $seeds/go.S "$@"
}

seed_image() {
    gcc "${SMALL[@]}" -g $seeds/native.c -o "$out/gcc"
    gcc "${SMALL[@]}" -gdwarf-4 -gz $seeds/native.c -o "$out/gcc-compressed"
    gcc "${SMALL[@]}" -s -fno-plt $seeds/native.c -o "$out/gcc-stripped"
    gcc "${SMALL[@]}" -g $seeds/native.cc -o "$out/g++"
    gcc "${SMALL[@]}" -g tests/unit/symbols/native/library.c -o "$out/library"
    gcc "${SMALL[@]}" -g -O0 $seeds/native.c -o "$out/gcc-unoptimized"
    "$clang" "${SMALL[@]}" -g $seeds/native.c -o "$out/clang"
    "$clang" "${SMALL[@]}" -gdwarf-4 $seeds/native.cc -o "$out/clang++"
    link_go -DFORMAT=20 -o "$out/go"
    # Only a file with a sign of Go is searched for pclntab.
    objcopy --rename-section .text=.go.buildinfo "$out/go"
}

seed_go() {
    for format in 16 18 20; do
        link_go -DFORMAT=$format -Wl,--oformat=binary -o "$out/$format"
    done
}

seed_recording() {
    for recording in tests/unit/recording/*.data; do
        cp "$recording" "$out"
        perl -MCompress::Zlib -0777 -ne 'print uncompress(substr $_, 12)' "$recording" \
            >"$out/${recording##*/}.inflated"
    done
}

# text_seed CHOICE NAME < INPUT
text_seed() {
    { printf %s "$1" && cat; } >"$out/$1-$2"
}

seed_text() {
    local value
    printf 'void f(T *p) {\n\tp->hits[i] += g(1, "a\\"") + 0x1p-3; /* c */ }' | text_seed c plain
    printf '#define A(x) \\\n x\nif (a) {\n\t__atomic_store_n(&state, A(1), 0); }' | text_seed c macro
    printf '#define SET(x) __atomic_store_n(x, 1)\nvoid f() {\n\tSET(&n);\n}' | text_seed c wrapper
    printf '#define N 1\nvoid f() {\n\tp->n = 1;\n}' | text_seed c directive
    printf 'for (;;)\n\tstd::get<0>(*it).n++; // c\nauto s = R"x(;)x";' | text_seed c c++
    printf "fn f<'a>() { unsafe {\n\t*p.get() = r#\"a\"#; state.store('x'); } }" | text_seed r rust
    printf '\xef\xbb\xbf# known\r\n race:^ns::*put$ \r\nrace_top:table.cc\n' | text_seed s utf-8
    printf 'race:hits\ncalled_from_lib:libtable.so\n' | iconv -t UTF-16 | text_seed s utf-16
    for value in 4242 1h30m 1.5ms 2.5% counter:8 0x7f001000:16; do
        printf %s $value | text_seed v $value
    done
    gcc -O2 -c $seeds/native.c -o "$out/object"
    objcopy -O binary -j .text "$out/object"
    text_seed x code <"$out/object"
    rm "$out/object"
}

seed_log() {
    cp tests/unit/recording/logs/* "$out"
}

mkdir -p "$out"
"seed_$name"
