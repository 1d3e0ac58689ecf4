# Shows that a confined agent's samplers still get their real-time threads.

# allow_realtime PID: version 1 of the CPU controller may give a new cgroup no real-time share at
# all, so the process joins the tests' own.
allow_realtime() {
    local own
    [[ -e /sys/fs/cgroup/cpu/cpu.rt_runtime_us ]] || return 0
    own=$(awk -F: '$2 ~ /(^|,)cpu(,|$)/ {print $3}' /proc/self/cgroup)
    echo "$1" >"/sys/fs/cgroup/cpu$own/cgroup.procs"
}

# has_realtime_descendant PID
has_realtime_descendant() {
    local child
    for child in $(pgrep --parent "$1"); do
        if [[ $(ps -L -o class= "$child") == *FF* ]] || has_realtime_descendant "$child"; then return 0; fi
    done
    return 1
}
