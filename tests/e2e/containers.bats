#!/usr/bin/env bats
# Targets in containers, and racewatch in one.
# shellcheck disable=SC2016 # the variables in single quotes are jq's
# shellcheck disable=SC2154 # bats sets $stderr
# bats file_tags=waits

load helpers
load containers

CONTAINER_ID=4e6f1b0c9d2a7358e1f0a4b6c8d9e7f2031425364758697a8b9cadbecfd0e1f2
POD_UID=0a1b2c3d-4e5f-6071-8293-a4b5c6d7e8f9
POD_CGROUP=kubepods.slice/kubepods-pod${POD_UID//-/_}.slice/cri-containerd-$CONTAINER_ID.scope

setup() {
    common_setup
    # The root of a user namespace must reach its rootfs.
    chmod a+x "$BATS_RUN_TMPDIR"
    make_rootfs app "$TARGETS"/counter{,-clang}
    make_rootfs tool "$RACEWATCH"
    mkdir out tool/out
    RECORDING=$PWD/out/test.data
}

teardown() {
    containers_teardown
    common_teardown
}

# record_inside PID CONTAINER-OPTION... -- OPTION...: from a container, until a race is confirmed.
record_inside() {
    local pid=$1 options=()
    shift
    while (($#)) && [[ $1 != -- ]]; do options+=("$1") && shift; done
    run_container racewatch tool --mount "$PWD/out:/out" "${options[@]}" -- \
        racewatch record -p "$pid" -o /out/test.data -d 120s --budget 20% --halt-on-race "${@:2}"
}

assert_found_counter() {
    assert_status "$RACE_FOUND" && assert_race_between count_request count_request &&
        assert_text_unchanged
}

assert_said() {
    [[ $stderr == *"$1"* ]] || fail "\"$1\" is not in: $stderr"
}

# without CAPABILITY LIST
without() {
    tr , '\n' <<<"$2" | grep -vx "$1" | paste -sd,
}

# What the kubelet gives the container "server" of the pod shop/cart-0. Sets POD_OPTIONS.
furnish_pod() {
    local account=app/var/run/secrets/kubernetes.io/serviceaccount
    local last_words=$PWD/kubelet/pods/$POD_UID/containers/server/5d1c
    mkdir -p "$account" "${last_words%/*}"
    touch "$last_words"
    printf shop >"$account/namespace"
    echo cart-0 >app/etc/hostname
    POD_OPTIONS=(--cgroup "$POD_CGROUP" --hostname cart-0 --mount "$last_words:/dev/termination-log")
}

@test "a target in its own pid, mount and user namespaces is sampled, and named as it sees itself" {
    start_container_target app app --userns --user 1000 --cgroup "docker/$CONTAINER_ID" -- counter racy
    expect_race 90 --budget 20%
    assert_found_counter
    assert_report '.run | .executable == "/bin/counter" and .container == $id[:12] and
        .pod == null and .host == $host and .build_id == $build' --arg id "$CONTAINER_ID" \
        --arg host "$(uname -n)" --arg build "$(readelf -n "$TARGETS/counter" | sed -n 's/.*Build ID: //p')"
}

@test "a correct target in a container stays quiet" {
    start_container_target app app --userns -- counter correct
    record_for 3 --budget 20%
    assert_status 0
    assert_report '.races == []'
    (($(holds_at count_request) >= 20))
}

@test "a Go target on an overlay that the host has not mounted, with its binary deleted" {
    make_rootfs lower "$TARGETS/shapes-stripped"
    mkdir upper scratch merged
    mount -t overlay overlay -o "lowerdir=$PWD/lower,upperdir=$PWD/upper,workdir=$PWD/scratch" merged
    local started=0
    start_container_target app merged --user 1000 -- shapes-stripped usage racy && started=1
    rm merged/bin/shapes-stripped
    umount --lazy merged
    ((started))
    expect_race 90 --budget 20%
    assert_report '.run | .executable == "/bin/shapes-stripped" and (.build_id | test("^[0-9a-f]{16,}$"))'
    assert_race_between '^main\.' '^main\.'
}

@test "a pod shows its names, and nothing of its environment or token is kept" {
    furnish_pod
    printf secret-token >app/var/run/secrets/kubernetes.io/serviceaccount/token
    start_container_target app app "${POD_OPTIONS[@]}" --env KEY=secret-key --user 1000 -- counter racy
    record_for 1
    assert_report '.run | [.pod_namespace, .pod, .container] == ["shop", "cart-0", "server"]'
    run ! grep secret- "$RECORDING"

    record_for 1 --host node-7 --pod other/name --container sidecar
    assert_report '.run | [.host, .pod_namespace, .pod, .container] == ["node-7", "other", "name", "sidecar"]'
}

@test "what a pod says of itself is dropped unless it is a name, and the node's word comes first" {
    furnish_pod
    printf 'two\nlines\n' >app/etc/hostname
    start_container_target app app "${POD_OPTIONS[@]}" -- counter racy
    record_for 1
    assert_report '.run | .pod == null and .container == "server"'

    mkdir -p "tool/var/log/pods/bank_ledger-1_$POD_UID"
    record_inside "$TARGET_PID" --pid host --caps "$RACEWATCH_CAPABILITIES" -- -d 1s
    assert_report '.run | [.pod_namespace, .pod] == ["bank", "ledger-1"]'
}

@test "a pod on the node's network is not called by the node's name" {
    furnish_pod
    start_container_target app app "${POD_OPTIONS[@]}" \
        --edit 'del(.hostname, (.linux.namespaces[] | select(.type == "uts")))' -- counter racy
    record_for 1
    assert_report '.run | .pod == null and .pod_namespace == "shop"'
}

@test "racewatch in a container that sees the host's pids, with the least capabilities" {
    start_container_target app app --userns --user 1000 -- counter racy
    record_inside "$TARGET_PID" --pid host --cgroupns --caps "$LEAST_CAPABILITIES"
    assert_found_counter
    local capability
    for capability in CHECKPOINT_RESTORE SETUID SETGID SYS_NICE IPC_LOCK; do
        assert_said "without CAP_$capability"
    done
}

@test "each of the least capabilities is needed, and is asked for by name" {
    start_container_target app app --user 1000 -- counter racy
    local capability
    for capability in ${LEAST_CAPABILITIES//,/ }; do
        record_inside "$TARGET_PID" --pid host --caps "$(without "$capability" "$RACEWATCH_CAPABILITIES")"
        assert_status 1
        assert_said "needs CAP_$capability"
    done
}

@test "racewatch in a user namespace is refused" {
    chmod a+w out
    run_container racewatch tool --userns --caps "$RACEWATCH_CAPABILITIES" --mount "$PWD/out:/out" -- \
        racewatch record -o /out/test.data -- racewatch --help
    assert_status 1
    assert_said "user namespace"
}

@test "racewatch that shares only the target's pids, as under kubectl debug" {
    furnish_pod
    start_container_target app app "${POD_OPTIONS[@]}" --user 1000 -- counter racy
    record_inside 1 --pid "$TARGET_PID" --cgroupns --caps "$RACEWATCH_CAPABILITIES"
    assert_found_counter
    [[ $stderr != *"without CAP_"* ]]
    assert_report '(.run | .pid == 1 and .pod == "cart-0") and all(confirmed[0].accesses[]; .thread < 100)'

    run_container racewatch tool --pid "$TARGET_PID" --caps "$RACEWATCH_CAPABILITIES" -- \
        racewatch record --name '^counter$' -o /dev/null -d 120s --budget 20% --halt-on-race
    assert_status "$RACE_FOUND"
}

@test "the host's name is found with CAP_SYS_ADMIN, which also stands for CAP_BPF and CAP_PERFMON" {
    start_container_target node-7 app -- counter correct
    local node=$TARGET_PID
    start_container_target app app --pid "$node" -- counter racy
    record_inside "$(awk '/^NSpid:/ { print $NF }' "/proc/$TARGET_PID/status")" --pid "$node" \
        --caps SYS_ADMIN,SYS_PTRACE
    assert_found_counter
    assert_report '.run.host == "node-7"'
}

@test "a deleted binary takes CAP_CHECKPOINT_RESTORE" {
    start_container_target app app --user 1000 -- counter racy
    rm app/bin/counter
    record_inside "$TARGET_PID" --pid host --caps "$(without CHECKPOINT_RESTORE "$RACEWATCH_CAPABILITIES")"
    assert_status 1
    assert_said deleted
    record_inside "$TARGET_PID" --pid host --caps "$RACEWATCH_CAPABILITIES"
    assert_status "$RACE_FOUND"
}

@test "another user's sources take CAP_SETUID and CAP_SETGID" {
    local source capability
    source=$(addr2line -e app/bin/counter-clang "0x$(nm app/bin/counter-clang | sed -n 's/ t count_request$//p')")
    install -D --mode 644 --preserve-timestamps "$TARGET_SOURCES/c/counter.c" "app/${source%:*}"
    touch app/bin/counter-clang
    start_container_target app app --user 1000 -- counter-clang racy
    for capability in SETUID SETGID; do
        record_inside "$TARGET_PID" --pid host --caps "$(without "$capability" "$RACEWATCH_CAPABILITIES")" -- -d 3s
        assert_report 'confirmed == []'
    done
    record_inside "$TARGET_PID" --pid host --caps "$RACEWATCH_CAPABILITIES"
    assert_found_counter
}

@test "another user's threads are parked without CAP_KILL" {
    make_rootfs app "$TARGETS/shapes"
    start_container_target app app --user 1000 -- shapes usage-slow racy
    record_inside "$TARGET_PID" --pid host --caps "$RACEWATCH_CAPABILITIES" -- "${LONG_PAUSES[@]}"
    assert_status "$RACE_FOUND"
    assert_report '.stats.holds_parked > 0'
}

@test "the stacks where threads were created take a mount of tracefs" {
    make_rootfs app "$TARGETS/churn"
    start_container_target app app --user 1000 -- churn
    record_inside "$TARGET_PID" --pid host --caps "$RACEWATCH_CAPABILITIES" -- --no-uprobes
    assert_report 'confirmed != [] and all(.races[].accesses[]; .created_at == [])'
    # At this rate, the start of only most threads is kept.
    for _ in 1 2 3 4; do
        record_inside "$TARGET_PID" --pid host --caps "$RACEWATCH_CAPABILITIES" \
            --edit '.mounts += [{destination: "/sys/kernel/tracing", type: "tracefs", source: "tracefs"}]' \
            -- --no-uprobes
        if report_is 'any(.races[].accesses[]; .created_at != [])'; then break; fi
    done
    assert_report 'any(.races[].accesses[]; .created_at != [])'
}
