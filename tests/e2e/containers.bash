# Real containers, run by runc: `load containers` after `load helpers`.
# A file that uses them calls containers_teardown, and then common_teardown, from its teardown.
# shellcheck disable=SC2034 # the variables are for the tests

# The least with which racewatch samples a process of any user, and the set that loses nothing.
LEAST_CAPABILITIES=BPF,PERFMON,SYS_PTRACE,DAC_READ_SEARCH
RACEWATCH_CAPABILITIES=$LEAST_CAPABILITIES,CHECKPOINT_RESTORE,SETUID,SETGID,SYS_NICE,IPC_LOCK

# Every container of one test is below this cgroup, and no other process is.
test_cgroup() {
    echo "/racewatch-test-$(sha256sum <<<"$BATS_TEST_TMPDIR" | cut -c-16)"
}

runc_here() {
    runc --root "$BATS_TEST_TMPDIR/runc" "$@"
}

# make_rootfs FOLDER PROGRAM...: has each program in /bin, with the libraries that it needs.
make_rootfs() {
    local root=$1 program library
    mkdir -p "$root"/{bin,dev,etc,proc,sys,tmp}
    for program in "${@:2}"; do
        cp --dereference "$program" "$root/bin/"
        for library in $(ldd "$program" 2>/dev/null | grep -o '/[^ ]*'); do
            cp --dereference --parents --no-clobber "$library" "$root"
        done
    done
    chmod -R a+rX "$root"
}

# write_bundle NAME ROOTFS [OPTION...] -- COMMAND...: prints the folder of a bundle for runc.
# The root is read-only, and there is no capability, no tracefs and no network. Options:
#   --caps A,B             capabilities, without CAP_
#   --user UID             the user and group (default 0)
#   --userns               a user namespace, whose ids 0 to 65535 are 100000 and up outside
#   --pid host|PID         the host's pid namespace, or that of a process, instead of a new one
#   --net host             the host's network namespace
#   --cgroupns             a cgroup namespace
#   --cgroup PATH          below test_cgroup (default: NAME)
#   --hostname NAME        (default: NAME)
#   --mount FROM:TO[:ro]   a bind mount (repeatable)
#   --env NAME=VALUE       (repeatable)
#   --edit FILTER          a jq filter for anything else in config.json (repeatable)
write_bundle() {
    local name=$1 root word bundle=$BATS_TEST_TMPDIR/bundles/$1 options='[]' edits=.
    root=$(realpath "$2")
    shift 2
    while [[ $1 != -- ]]; do
        case $1 in
        --userns | --cgroupns) set -- "$1" true "${@:2}" ;;
        --edit) edits+=" | $2" ;;
        esac
        options=$(jq --arg key "${1#--}" --arg value "$2" '. + [{$key, $value}]' <<<"$options")
        shift 2
    done
    mkdir -p "$bundle"
    for word in "${@:2}"; do jq --null-input --arg word "$word" '$word'; done |
        jq --slurp --arg name "$name" --arg root "$root" --arg cgroup "$(test_cgroup)" \
            --argjson options "$options" "$BUNDLE_FILTER | $edits" >"$bundle/config.json" || return
    echo "$bundle"
}

BUNDLE_FILTER=$(
    cat <<'JQ'
($options | from_entries) as $o
| def each($key): $options[] | select(.key == $key).value;
  ($o.caps // "" | split(",") | map("CAP_" + .)) as $caps
| ($o.user // "0" | tonumber) as $user
| (if $o.userns then [{containerID: 0, hostID: 100000, size: 65536}] else [] end) as $ids
| {
    ociVersion: "1.0.2",
    hostname: ($o.hostname // $name),
    root: {path: $root, readonly: true},
    process: {
        args: .,
        cwd: "/",
        env: ["PATH=/bin", each("env")],
        user: {uid: $user, gid: $user},
        capabilities: {bounding: $caps, effective: $caps, permitted: $caps},
        noNewPrivileges: true
    },
    mounts: [
        {destination: "/proc", type: "proc", source: "proc"},
        {destination: "/dev", type: "tmpfs", source: "tmpfs", options: ["mode=755"]},
        {destination: "/sys", type: "sysfs", source: "sysfs", options: ["ro"]},
        (each("mount") | split(":")
         | {source: .[0], destination: .[1], type: "bind", options: ["rbind", .[2] // "rw"]})
    ],
    linux: {
        cgroupsPath: "\($cgroup)/\($o.cgroup // $name)",
        uidMappings: $ids,
        gidMappings: $ids,
        namespaces: [
            {type: ("mount", "uts", "ipc")},
            (select($o.net != "host") | {type: "network"}),
            (select($o.userns) | {type: "user"}),
            (select($o.cgroupns) | {type: "cgroup"}),
            (select($o.pid == null) | {type: "pid"}),
            (select($o.pid // "host" | . != "host") | {type: "pid", path: "/proc/\($o.pid)/ns/pid"})
        ]
    }
}
JQ
)

# start_container NAME ROOTFS [OPTION...] -- COMMAND...: runs it until the test ends. Sets
# CONTAINER_PID, as the host numbers it, and CONTAINER_LOG. STARTED_PID is runc, which passes on
# signals and exits with the command's status.
start_container() {
    local bundle
    command -v runc >/dev/null || fail "these tests NEED runc: run make deps" || return
    bundle=$(write_bundle "$@") || return
    rm -f "$bundle/pid"
    start_process runc --root "$BATS_TEST_TMPDIR/runc" run --bundle "$bundle" \
        --pid-file "$bundle/pid" "$1"
    CONTAINER_LOG=$STARTED_LOG
    wait_until 60 test -s "$bundle/pid" || return
    CONTAINER_PID=$(<"$bundle/pid")
}

# start_container_target: the same for one of $TARGETS, which waits for its "ready". Sets TARGET_PID.
start_container_target() {
    start_container "$@" && wait_for_line "$CONTAINER_LOG" '^ready$' || return
    TARGET_PID=$CONTAINER_PID
    TARGET_LOG=$CONTAINER_LOG
}

# run_container NAME ROOTFS [OPTION...] -- COMMAND...: to its end. Sets $status, $output, $stderr.
run_container() {
    local bundle
    bundle=$(write_bundle "$@") || return
    run --separate-stderr timeout --kill-after 10 180 \
        runc --root "$BATS_TEST_TMPDIR/runc" run --bundle "$bundle" "$1" </dev/null 3>&-
}

# stop_container NAME
stop_container() {
    runc_here delete --force "$1"
}

containers_teardown() {
    local name
    for name in $(runc_here list --quiet 2>/dev/null); do stop_container "$name" || true; done
    find /sys/fs/cgroup{,/*}"$(test_cgroup)" -depth -type d -delete 2>/dev/null || true
}
