#!/usr/bin/env bats
# The man page and the completions keep up with --help, and real shells use the completions.
# bats file_tags=waits

load helpers

MANUAL=$ROOT/docs/racewatch.1
COMPLETIONS=$ROOT/packaging/completions

commands() {
    "$RACEWATCH" --help | sed -n '/^Commands:/,/^$/s/^  \([a-z]\+\) .*/\1/p'
}

# The options that the input lists: those at the start of a line, or after a comma there.
listed_options() {
    grep -E '^ {1,7}-' | grep -oP '(^ +|, )\K(-\w|--[a-z-]+)\b' | sort -u
}

# options_of [COMMAND]: without --help, which all have.
options_of() {
    "$RACEWATCH" "$@" --help | listed_options | grep -vxE -e '-h|--help'
}

# The words that a refusal of a bad value offers instead.
values_of() {
    "$RACEWATCH" report "$1" '?' 2>&1 | sed 's/.*; use //; s/,\| or / /g' | xargs -n 1
}

# manual_section TITLE: up to the next title.
manual_section() {
    mandoc -Tascii -Owidth=200 "$MANUAL" | sed 's/.\x08//g' |
        awk -v title="$1" '/^(   )?[A-Za-z]/ { inside = $1 == title } inside'
}

# assert_completes SHELL: each line of the input is what is typed, a |, and what Tab must add.
assert_completes() {
    local cases
    cases=$(cat)
    cut -d'|' -f1 <<<"$cases" |
        /usr/bin/python3 "$ROOT/tests/manual/complete.py" "$1" "$COMPLETIONS" >"$LOGS/lines" 3>&-
    diff <(tr -d '|' <<<"$cases") <(sed 's/[ =,]$//' "$LOGS/lines")
}

# A whole word is a match only if the shell then ends it, so all but its last letter is typed.
every_word() {
    local command word
    for command in $(commands); do
        echo "racewatch $command"
        for word in $(options_of "$command" | grep -e --) --help; do echo "racewatch $command $word"; done
    done
    for word in $(values_of --format); do echo "racewatch report --format $word"; done
    for word in $(values_of --sort); do echo "racewatch report --sort $word"; done
}

completes_everything() {
    every_word | sed 's/.$/|&/' >cases
    (($(wc -l <cases) > 50))
    mkdir symbols
    touch monday.data symbols.txt
    cat >>cases <<'CASES'
racewatch --vers|ion
racewatch help rep|ort
racewatch report mon|day.data
racewatch report -g -o mon|day.data
racewatch report --format=sa|rif
racewatch report -s count,ver|dict
racewatch report --debug-dir sym|bols/
racewatch record --fail-on p|ossible
racewatch record -d mon|
racewatch record --halt-on-race -- sha256s|um
racewatch check --form|
CASES
    assert_completes "$1" <cases
}

@test "the man page passes mandoc's lint" {
    run -0 mandoc -Tlint -Wwarning "$MANUAL"
    [[ -z $output ]]
}

@test "the man page has each command's options, and no others" {
    diff <(options_of) <(manual_section DESCRIPTION | listed_options | grep -vxE -e '-h|--help')
    for command in $(commands); do
        options_of "$command" >expected
        manual_section "$command" | listed_options | diff expected -
    done
    for word in $(values_of --format) $(values_of --sort); do manual_section report | grep -qw "$word"; done
}

@test "the completions have no option that racewatch lacks, and zsh has the short ones too" {
    for command in $(commands); do options_of "$command"; done >options
    printf '%s\n' -h --help "$(options_of)" >>options
    for file in racewatch.bash _racewatch; do
        diff <(grep -e -- options | sort -u) <(grep -oE -e '--[a-z][a-z-]+' "$COMPLETIONS/$file" | sort -u)
    done
    diff <(grep -ve -- options | sort -u) <(grep -oP '\{\K-\w' "$COMPLETIONS/_racewatch" | sort -u)
}

@test "bash completes commands, options and values" { completes_everything bash; }
@test "zsh completes commands, options and values" { completes_everything zsh; }
