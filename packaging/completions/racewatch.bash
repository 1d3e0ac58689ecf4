# Completion of racewatch for bash. It needs the bash-completion package.
# shellcheck shell=bash

_racewatch_offer() {
    mapfile -t COMPREPLY < <(compgen -W "$*" -- "$cur")
}

# For the word after the last comma.
_racewatch_offer_list() {
    local last=${cur##*,}
    mapfile -t COMPREPLY < <(compgen -P "${cur%"$last"}" -W "$*" -- "$last")
}

_racewatch_cgroups() {
    local top=/sys/fs/cgroup
    mapfile -t COMPREPLY < <(compgen -d -S / -- "$top/${cur#/}")
    COMPREPLY=("${COMPREPLY[@]#"$top"}")
    compopt -o nospace -o filenames
}

_racewatch_options() {
    case $1 in
    record)
        echo --pid --start-time --cgroup --name --duration --output --budget --max-pause \
            --halt-on-race --fail-on --suppressions --debug-dir --focus --exclude --watch \
            --no-volatile --no-uprobes --force-uprobes --coverage --host --container --pod \
            --children --no-children --skip --launch-pauses --recheck
        ;;
    report)
        echo --format --output --call-graph --shared --sort --source-root --no-pager --verdict \
            --symbol --id --baseline --suppressions --no-volatile --fail-on --debug-dir \
            --source-dir --explain
        ;;
    agent) echo --config --check ;;
    check) echo --pid ;;
    esac
}

# Fails if the option takes no value.
_racewatch_value() {
    case $1 in
    -p | --pid) _pids ;;
    --name | --skip) _pnames ;;
    -o | --output | -c | --config | --suppressions | --baseline | --recheck) _filedir ;;
    --debug-dir | --coverage | --source-root | --source-dir) _filedir -d ;;
    --cgroup) _racewatch_cgroups ;;
    --verdict) _racewatch_offer confirmed possible ;;
    --fail-on) _racewatch_offer_list confirmed possible inconclusive ;;
    --format) _racewatch_offer table text json html sarif perf pprof folded ;;
    -s | --sort)
        _racewatch_offer_list count verdict kind variable symbol module id first last processes
        ;;
    -d | --duration | --budget | --max-pause | --focus | --exclude | --watch) ;;
    --start-time | --host | --container | --pod | --symbol | --id | --launch-pauses | --explain) ;;
    *) return 1 ;;
    esac
    return 0
}

_racewatch() {
    local cur prev words cword split i commands=(record report check agent)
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
