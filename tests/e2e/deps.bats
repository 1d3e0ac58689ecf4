#!/usr/bin/env bats
# scripts/deps, with stand-ins for Debian's tools.
# bats file_tags=waits

load helpers

stand_in() {
    mkdir -p bin
    printf '#!/bin/sh\n%s\n' "$2" >"bin/$1"
    chmod +x "bin/$1"
}

@test "with nothing missing, apt's lists are updated only in CI" {
    stand_in dpkg-query 'echo installed'
    stand_in apt-get 'echo apt-get "$@"'
    stand_in sudo '"$@"'
    run env PATH="$PWD/bin:$PATH" CI= "$ROOT/scripts/deps" build
    [[ $status == 0 && -z $output ]]
    run env PATH="$PWD/bin:$PATH" CI=true "$ROOT/scripts/deps" build
    [[ $status == 0 && $output == "apt-get update -qq" ]]
}
