#!/usr/bin/env bats
# Labelled pods, from a real API server. A container here is a cgroup named as a kubelet would.
# bats file_tags=waits

load helpers
load kubernetes
load agent

LABEL=racewatch/enabled=true
POD_SLICE=kubepods.slice

setup() {
    common_setup
    start_kubernetes
    create_agent_account
}

teardown() {
    common_teardown
    remove_cgroups
}

# start_in_container ID
start_in_container() {
    start_copy server counter correct
    move_to_cgroup "$TARGET_PID" "$POD_SLICE/cri-containerd-$1.scope"
}

# start_pod NAME NODE [LABEL]
start_pod() {
    local id
    id=$(new_container_id)
    start_in_container "$id"
    create_pod shop "$1" "$2" "$id" "${@:3}"
}

@test "only this node's labelled pod is sampled, through a restart, until its label goes" {
    start_pod unlabelled node-1
    start_pod declined node-1 racewatch/enabled=false
    start_pod elsewhere node-2 "$LABEL"
    write_config node 'turn: 10m' "targets: [{pod_label: $LABEL}]" "$(kubernetes_settings)"
    start_agent node
    wait_for_metric kubernetes_connected '== 1'

    start_pod cart node-1 "$LABEL"
    wait_until 60 is_sampled "$TARGET_PID"
    metric_is targets '== 1'
    stop_target

    # The pause container is in the pod's cgroup, and not in its status.
    local id
    POD_SLICE=kubepods.slice/kubepods-pod$(pod_uid shop cart | tr - _).slice
    start_in_container "$(new_container_id)"
    id=$(new_container_id)
    start_in_container "$id"
    set_pod_container shop cart "$id"
    wait_until 60 is_probed
    metric_is targets '== 1'

    kubectl --namespace shop label pod cart racewatch/enabled-
    wait_until 30 metric_is targets_attached '== 0'
    assert_text_unchanged
    metric_is kubernetes_pods '== 0'
    fetch /recording --output "$RECORDING"
    assert_report '[.processes[] | [.pod_namespace, .pod, .container]] | unique == [["shop", "cart", "app"]]'
}

@test "pods outlast a short absence of the API server, but not a long one; the token may rotate" {
    start_pod cart node-1 "$LABEL"
    write_config node 'turn: 10m' "targets: [{pod_label: $LABEL}]" "$(kubernetes_settings 'grace: 1h')"
    start_agent node
    wait_until 60 is_sampled "$TARGET_PID"
    stop_api_server
    wait_for_metric kubernetes_connected '== 0'
    sleep 3
    is_sampled "$TARGET_PID"

    write_config node 'turn: 10m' "targets: [{pod_label: $LABEL}]" "$(kubernetes_settings 'grace: 1s')"
    reload_agent
    wait_until 30 metric_is targets_attached '== 0'

    echo expired >account/token
    start_api_server
    wait_for_line "$AGENT_LOG" 'cannot read pods from .*status 401' 90
    write_account_folder account shop agent
    wait_until 90 is_sampled "$TARGET_PID"
    metric_is kubernetes_connected '== 1'
}

@test "a server that another authority signed is not trusted, and none is contacted without a rule" {
    start_pod cart node-1 "$LABEL"
    write_config node 'http: {listen: off}' "$(kubernetes_settings)"
    start_agent node
    sleep 2
    [[ $(find "/proc/$AGENT_PID/fd" -lname 'socket:*' | wc -l) == 0 ]]

    openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -noenc -subj /CN=other \
        -keyout other.key -out account/ca.crt
    write_config node 'http: {listen: off}' "targets: [{pod_label: $LABEL}]" "$(kubernetes_settings)"
    reload_agent
    wait_for_line "$AGENT_LOG" 'cannot read pods from .*certificate'
    [[ -z $(samplers) ]]
}
