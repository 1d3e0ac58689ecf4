# Completion of racewatch for bash. It needs the bash-completion package.
# shellcheck shell=bash

_racewatch_offer() {
    mapfile -t COMPREPLY < <(compgen -W "$*" -- "$cur")
}

_racewatch_options() {
    case $1 in
    record)
        echo --pid --duration --output --budget --max-pause --halt-on-race --fail-on \
            --suppressions --debug-dir --focus --exclude --watch --no-uprobes
        ;;
    report) echo --format --output --fail-on --suppressions --debug-dir ;;
    check) echo --pid ;;
    esac
}

# Fails if the option takes no value.
_racewatch_value() {
    case $1 in
    -p | --pid) _pids ;;
    -o | --output | --suppressions) _filedir ;;
    --debug-dir) _filedir -d ;;
    --fail-on) _racewatch_offer confirmed possible ;;
    --format) _racewatch_offer text json ;;
    -d | --duration | --budget | --max-pause | --focus | --exclude | --watch) ;;
    *) return 1 ;;
    esac
    return 0
}

_racewatch() {
    local cur prev words cword split i commands=(record report check)
    _init_completion -s || return

    if ((cword == 1)); then
        _racewatch_offer "${commands[@]}" help --help --version
        return
    fi
    if [[ ${words[1]} == help ]]; then
        ((cword > 2)) || _racewatch_offer "${commands[@]}"
        return
    fi
    for ((i = 2; i < COMP_CWORD; i++)); do
        if [[ ${words[1]} == record && ${COMP_WORDS[i]} == -- ]]; then
            _command_offset $((i + 1))
            return
        fi
    done

    if _racewatch_value "$prev" || [[ $split == true ]]; then
        return
    elif [[ ${words[1]} == report && $cur != -* ]]; then
        _filedir
    else
        _racewatch_offer "$(_racewatch_options "${words[1]}")" --help
    fi
}

complete -F _racewatch racewatch
