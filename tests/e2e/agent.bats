#!/usr/bin/env bats
# The agent's rules, turns, reloading and state.
# bats file_tags=waits

load helpers
load agent

teardown() {
    common_teardown
    remove_cgroups
    if mountpoint --quiet disk; then umount --lazy disk; fi
}

own_copies() {
    echo "targets: [{executable: \"$PWD/bin/*\"}]"
}

is_gone() {
    [[ ! -e /proc/$1/exe ]]
}

# sampled_pids NAME: in the recordings of that agent, in order.
sampled_pids() {
    local file
    for file in "$1"/recordings/*.data; do RECORDING=$file report_query .run.pid; done | sort -nu | xargs
}

@test "a race is printed once, as a line of JSON, and not again after a restart" {
    start_copy counter counter racy
    write_config node "$(own_copies)"
    start_agent node
    wait_for_line node.out '"verdict":"confirmed"' 180
    wait_for_metric turns_total '>= 2' sampled
    stop_agent
    assert_text_unchanged
    [[ -n $(ls node/coverage) ]]

    start_agent node
    metric_is races '== 1' confirmed
    wait_for_metric turns_total '>= 1' sampled
    stop_agent
    jq --exit-status --slurp --argjson pid "$TARGET_PID" '
        map(select(.race.verdict == "confirmed")) | length == 1 and (.[0]
        | .event == "race" and .run.host == "node" and .run.pid == $pid
          and .race.accesses[1].stack[0].function == "count_request")' node.out
    stop_target
}

@test "each kind of rule finds its process, and a neighbour is never sampled" {
    local chosen=()
    start_copy by-path counter correct && chosen+=("$TARGET_PID")
    start_copy other counter correct && chosen+=("$TARGET_PID")
    move_to_cgroup "$TARGET_PID" shop/below
    start_copy other counter correct && chosen+=("$TARGET_PID")
    local unit=${BATS_TEST_TMPDIR//[^a-zA-Z0-9]/}
    move_to_cgroup "$TARGET_PID" "$unit@7.service"
    start_copy other counter correct
    move_to_cgroup "$TARGET_PID" shopping

    write_config node 'turn: 1s' targets: "- executable: $PWD/bin/by-*" \
        "- cgroup: $(own_slice)/shop" "- unit: $unit@*"
    start_agent node
    wait_for_metric turns_total '>= 4' sampled
    metric_is targets '== 3'
    stop_agent
    [[ $(sampled_pids node) == "$(printf '%s\n' "${chosen[@]}" | sort -n | xargs)" ]]
}

@test "a target is followed through a restart" {
    start_copy server counter correct
    write_config node 'turn: 10m' "$(own_copies)"
    start_agent node
    wait_until 60 is_sampled "$TARGET_PID"
    stop_target
    start_copy server counter correct
    wait_until 60 is_sampled "$TARGET_PID"
    metric_is turns_total '== 0' failed
}

@test "a bad configuration is refused by line and changes nothing; removing a rule detaches" {
    start_copy server counter correct
    write_config node 'turn: 10m' "$(own_copies)"
    start_agent node
    wait_until 60 is_probed
    local sampler
    sampler=$(samplers)

    write_config node 'targets: []' 'max_pause: soon'
    assert_refused "node.yaml:8: max_pause: 'soon' is not a duration" \
        "$RACEWATCH" agent --config node.yaml --check
    reload_agent
    grep -F "keeping the old configuration: node.yaml:8: max_pause" "$AGENT_LOG"
    metric_is config_ok '== 0'
    write_config node "state_dir: $PWD/elsewhere"
    reload_agent
    grep -F "node.yaml:6: state_dir: moving the state" "$AGENT_LOG"
    sleep 2
    [[ $(samplers) == "$sampler" ]]

    write_config node
    reload_agent
    metric_is config_ok '== 1'
    wait_until 30 metric_is targets_attached '== 0'
    assert_text_unchanged
    stop_target
}

@test "samplers die with an agent that is killed" {
    start_copy server counter correct
    write_config node 'turn: 10m' "$(own_copies)"
    start_agent node
    wait_until 60 is_probed
    local sampler
    sampler=$(samplers | xargs)
    kill -KILL "$AGENT_PID"
    wait_until 30 is_gone "$sampler"
    wait_until 30 text_is_unchanged
    stop_target
}

@test "a target that is refused is named, and left alone for a while" {
    start_copy traced counter correct
    start_process strace --follow-forks --quiet=all --trace=none --attach "$TARGET_PID"
    wait_for_line "/proc/$TARGET_PID/status" '^TracerPid:\s*[1-9]'
    write_config node "$(own_copies)"
    start_agent node
    wait_for_metric turns_total '>= 1' refused
    local began=$SECONDS
    grep -E "cannot sample $PWD/bin/traced \(pid $TARGET_PID\): .*trac" "$AGENT_LOG"
    wait_for_metric turns_total '>= 2' refused
    ((SECONDS - began >= 7))
}

@test "a small budget means a rest after each turn" {
    start_copy server counter correct
    write_config node 'budget: 0.001%' 'turn: 1s' "$(own_copies)"
    start_agent node
    wait_for_metric targets '== 1'
    sleep 4
    metric_is turns_total '== 0'
    metric_is targets_attached '== 0'
    metric_is cost_seconds_total "> $(metric budget_seconds_total)" agent
}

@test "a blocked stdout stalls nothing, and its lines come later" {
    start_copy counter counter racy
    mkfifo pipe
    exec 7<>pipe
    run dd if=/dev/zero of=pipe oflag=nonblock bs=4096
    write_config node "$(own_copies)"
    start_agent node pipe
    wait_for_metric races '>= 1' confirmed
    wait_for_metric turns_total ">= $(metric turns_total sampled) + 2" sampled
    metric_is races_unannounced '>= 1'
    stop_agent

    write_config node
    start_agent node
    wait_for_line node.out '"verdict":"confirmed"'
}

@test "on a full disk sampling waits, races stay, and the agent can restart" {
    mkdir disk
    mount -t tmpfs -o size=2m tmpfs disk
    start_copy counter counter racy
    write_config node "state_dir: $PWD/disk/state" "$(own_copies)"
    start_agent node
    wait_for_line node.out '"verdict":"confirmed"' 180
    fill_disk disk
    wait_for_metric storage_full '== 1'
    wait_for_metric targets_attached '== 0'
    fill_disk disk
    stop_agent
    fill_disk disk

    start_agent node
    wait_for_metric storage_full '== 1'
    fetch /recording --output "$RECORDING"
    assert_race_between count_request count_request
    rm disk/filler
    wait_for_metric turns_total '>= 1' sampled
    [[ $(grep -c '"verdict":"confirmed"' node.out) == 1 ]]
}

@test "state that is in use, or from a later release, is refused" {
    write_config node
    start_agent node
    assert_refused "another agent uses $PWD/node" "$RACEWATCH" agent --config node.yaml
    stop_agent
    mv node/format-1 node/format-2
    assert_refused "has format-2" "$RACEWATCH" agent --config node.yaml
}

@test "the agent's libraries stay out of racewatch" {
    run ldd "$RACEWATCH"
    [[ $output == *libbpf* && ! $output =~ libcurl|libmicrohttpd|libyaml ]]
    cp "$RACEWATCH" racewatch
    assert_refused "cannot find racewatch-agent" ./racewatch agent
}

@test "a sampler's warning is logged once, and its summary never" {
    start_copy counter counter correct
    write_config node 'turn: 1s' 'target_budget: 0.2%' "$(own_copies)"
    start_agent node
    wait_for_metric turns_total '>= 2' sampled
    [[ $(grep -c "sampling $PWD/bin/counter: a budget under" "$AGENT_LOG") == 1 ]]
    run ! grep 'holds:' "$AGENT_LOG"
    metric_is turns_without_uprobes_total '== 0'
}

@test "a fall-back to debug registers is logged and counted" {
    start_copy restless restless lose-main
    write_config node 'turn: 10m' "$(own_copies)"
    start_agent node
    wait_until 60 is_probed
    kill -USR1 "$TARGET_PID"
    wait_for_line "$AGENT_LOG" "sampling $PWD/bin/restless: .* --no-uprobes" 60
    wait_for_metric turns_without_uprobes_total '== 1'
}
