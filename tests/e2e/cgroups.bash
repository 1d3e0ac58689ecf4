# Control groups for one test: `load cgroups` after `load helpers`.
# shellcheck disable=SC2034 # the variables are for the tests

teardown() {
    local group
    for group in "${CGROUPS[@]}"; do CGROUP=$group thaw; done
    common_teardown
    for group in "${CGROUPS[@]}"; do wait_until 10 rmdir "$group"; done
}

# make_cgroup CONTROLLER: sets CGROUP to a new group that has it, of version 1 if that is mounted.
# "unified" asks for any group of version 2.
make_cgroup() {
    local parent own
    own=$(awk -F: -v name="$1" '$2 ~ "(^|,)" name "(,|$)" { print $3 }' /proc/self/cgroup)
    if [[ $own ]]; then
        parent=/sys/fs/cgroup/$1$own
    else
        parent=$(findmnt --noheadings --first-only --types cgroup2 --output TARGET) || true
        [[ $1 =~ unified|freezer ]] || grep -qsw "$1" "$parent/cgroup.subtree_control" || parent=
    fi
    CGROUP=$parent/racewatch-test-$$-${#CGROUPS[@]}
    if [[ -z $parent ]] || ! mkdir "$CGROUP"; then skip "NOT TESTED: cannot make a $1 cgroup here"; fi
    CGROUPS+=("$CGROUP")
    # shellcheck disable=SC2016 # the variables are the inner shell's
    IN_CGROUP=(sh -c 'echo $$ >"$0/cgroup.procs" && exec "$@"' "$CGROUP")
}

# set_in_cgroup V1_FILE V1_VALUE V2_FILE V2_VALUE: in whichever of them $CGROUP has.
set_in_cgroup() {
    if [[ -e ${CGROUP:-}/$1 ]]; then
        echo "$2" >"$CGROUP/$1"
    elif [[ -e ${CGROUP:-}/$3 ]]; then
        echo "$4" >"$CGROUP/$3"
    fi
}

freeze() {
    set_in_cgroup freezer.state FROZEN cgroup.freeze 1
}

thaw() {
    set_in_cgroup freezer.state THAWED cgroup.freeze 0
}

# leave_memory KILOBYTES: limits $CGROUP to that much more than it uses.
leave_memory() {
    local limit
    limit=$(($(cat "$CGROUP"/memory.{usage_in_bytes,current} 2>/dev/null || true) + $1 * 1024))
    set_in_cgroup memory.limit_in_bytes "$limit" memory.max "$limit"
    set_in_cgroup memory.swappiness 0 memory.swap.max 0
}
