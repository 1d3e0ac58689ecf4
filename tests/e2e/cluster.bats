# The manifests in packaging/kubernetes, judged by a real API server and run by runc.
# shellcheck disable=SC2016 # the variables in single quotes are jq's
# bats file_tags=waits

load helpers
load containers
load kubernetes
load kubelet
load realtime

NODE=node-1
LABEL=racewatch/enabled=true
ACCOUNT_FOLDER=/var/run/secrets/kubernetes.io/serviceaccount

# The agent is asked to end first: with the node's pids, its children would outlive a kill.
teardown() {
    common_teardown
    containers_teardown
}

# deploy [COMPONENT...]: as docs/containers.md says to.
deploy() {
    start_kubernetes
    cp -R "$ROOT/packaging/kubernetes" manifests
    mkdir overlay
    jq --null-input --args '{resources: ["../manifests/base"],
        components: ["../manifests/" + $ARGS.positional[]],
        images: [{name: "racewatch", newName: "staging/racewatch", newTag: "test"}]}' "$@" \
        >overlay/kustomization.yaml
    kubectl apply --kustomize overlay --validate=strict --warnings-as-errors
    HTTP_TOKEN=$(openssl rand -hex 16)
    kubectl --namespace racewatch create secret generic racewatch-token "--from-literal=token=$HTTP_TOKEN"
}

# The image has the programs where the package puts them, their libraries, and nothing else.
start_agent_pod() {
    make_rootfs image "$RACEWATCH" "$BUILD/racewatch-agent"
    install -D image/bin/racewatch-agent image/libexec/racewatch/racewatch-agent
    rm image/bin/racewatch-agent
    create_daemon_pod racewatch racewatch "$NODE"
    run_pod racewatch "racewatch-$NODE" image
    AGENT_LOG=$CONTAINER_LOG
    allow_realtime "$CONTAINER_PID"
    wait_until 60 pod_is_live racewatch "racewatch-$NODE"
    wait_until 60 metric_is racewatch_kubernetes_connected 1
}

ask_agent() {
    pod_curl --oauth2-bearer "$HTTP_TOKEN" "http://127.0.0.1:9466$1" "${@:2}"
}

metric_is() {
    ask_agent /metrics | grep -qx "$1 $2"
}

# start_shop POD NODE [LABEL]: the demo's server as an ordinary user, in the cgroup that a kubelet
# would make. Sets TARGET_PID.
start_shop() {
    local id
    id=$(new_container_id)
    create_pod shop "$1" "$2" "$id" "${@:3}"
    mkdir -p "pods/$1"
    echo "$1" >"pods/$1/hostname"
    write_account_folder "pods/$1/account" shop default
    start_container_target "$1" shop --user 1000 --cgroupns \
        --cgroup "kubepods/besteffort/pod$(pod_uid shop "$1")/$id" \
        --mount "$PWD/pods/$1/hostname:/etc/hostname:ro" \
        --mount "$PWD/pods/$1/account:$ACCOUNT_FOLDER:ro" -- demo-server
}

# Prints a line whenever the process has a probe in its code, or a tracer.
watch_for_touches() {
    while kill -0 "$2"; do
        "$1" "$2"
        grep -hE '^TracerPid:\s+[1-9]' "/proc/$2"/task/*/status
        sleep 0.2
    done 2>/dev/null
}

# start_watching PID: STARTED_LOG stays empty for as long as it is left alone.
start_watching() {
    start_process bash -c "$(declare -f watch_for_touches); watch_for_touches \"\$@\"" _ \
        "$TARGETS/text-diff" "$1"
}

# assert_answer STATUS TOKEN METHOD PATH [CURL OPTIONS...]
assert_answer() {
    local answer
    answer=$(api_status "${@:2}") || true
    [[ $answer == "$1" ]] || fail "$3 $4 is answered with $answer, not $1"
}

permissions_of() {
    kubectl_as "$1" --namespace "$2" auth can-i --list --no-headers | tr -s ' ' | sort
}

@test "the alert rules pass promtool's checks and their own tests" {
    promtool check rules --lint-fatal "$ROOT/packaging/prometheus/alerts.yaml"
    promtool test rules "$ROOT/packaging/prometheus/alerts_test.yaml"
}

@test "the agent's account may list and watch pods, and do nothing else" {
    deploy
    create_namespace shop
    create_pod shop web "$NODE" "$(new_container_id)"
    local agent nobody namespace pods=/api/v1/namespaces/shop/pods
    agent=$(issue_token racewatch racewatch)
    nobody=$(issue_token shop default)

    wait_until 30 assert_answer 200 "$agent" GET /api/v1/pods
    assert_answer 200 "$agent" GET "/api/v1/pods?watch=1&timeoutSeconds=1"
    assert_answer 403 "$nobody" GET /api/v1/pods
    assert_answer 403 "$agent" DELETE "$pods/web"
    assert_answer 403 "$agent" PATCH "$pods/web" --data '{}' \
        --header 'Content-Type: application/merge-patch+json'
    assert_answer 403 "$agent" POST "$pods/web/exec"
    assert_answer 403 "$agent" GET "$pods/web/log"
    assert_answer 403 "$agent" GET /api/v1/namespaces/racewatch/secrets/racewatch-token

    for namespace in racewatch shop kube-system; do
        run comm -3 <(permissions_of "$agent" "$namespace") <(permissions_of "$nobody" "$namespace")
        [[ $output == "pods [] [] [list watch]" ]]
    done
}

@test "the agent's Pod tolerates every taint" {
    deploy
    create_daemon_pod racewatch racewatch "$NODE"
    kubectl --namespace racewatch get pod "racewatch-$NODE" --output json |
        jq --exit-status '.spec.tolerations | any(. == {operator: "Exists"})'
}

@test "the sys-admin component adds that capability, in a Pod that the server admits" {
    deploy sys-admin
    create_daemon_pod racewatch racewatch "$NODE"
    kubectl --namespace racewatch get pod "racewatch-$NODE" --output json |
        jq --exit-status --arg base "$RACEWATCH_CAPABILITIES" '.spec.containers[0]
            | .image == "staging/racewatch:test"
              and .securityContext.capabilities.add == ($base | split(",")) + ["SYS_RESOURCE", "SYS_ADMIN"]'
}

@test "the documented kubectl debug command adds a privileged container beside its target" {
    start_kubernetes
    create_namespace shop
    create_pod shop web "$NODE" "$(new_container_id)"
    local words
    read -ra words < <(sed -n 's/POD/web/; s/CONTAINER/app/; s/"$IMAGE"/racewatch/; s/^ *kubectl debug -it //p' \
        "$ROOT/docs/containers.md")
    kubectl --namespace shop debug "${words[@]}"
    kubectl --namespace shop get pod web --output json | jq --exit-status '.spec.ephemeralContainers[0]
        | .targetContainerName == "app" and .securityContext.privileged
          and .command[:2] == ["racewatch", "record"]'
}

@test "the DaemonSet finds a labelled Pod's race, spares its neighbours, and follows the label" {
    local logs=()
    deploy
    create_namespace shop
    make_rootfs shop "$TARGETS/demo-server"
    start_shop unlabelled "$NODE"
    start_watching "$TARGET_PID" && logs+=("$STARTED_LOG")
    start_shop elsewhere node-2 "$LABEL"
    start_watching "$TARGET_PID" && logs+=("$STARTED_LOG")
    start_shop web "$NODE"
    start_watching "$TARGET_PID"
    local touches_of_web=$STARTED_LOG

    start_agent_pod
    [[ $(pod_capabilities | grep -vx SYS_RESOURCE) == "$(tr , '\n' <<<"$RACEWATCH_CAPABILITIES" | sort)" ]]
    metric_is racewatch_targets 0
    [[ ! -s $touches_of_web ]]

    kubectl --namespace shop label pod web "$LABEL"
    wait_until 180 has_realtime_descendant "$CONTAINER_PID"
    wait_for_line "$AGENT_LOG" '"event":"race".*"verdict":"confirmed"' 180
    metric_is racewatch_targets 1
    run ! grep 'without CAP_' "$AGENT_LOG"

    wait_until 180 is_probed
    kubectl --namespace shop label pod web "${LABEL%=*}-"
    wait_until 60 metric_is racewatch_targets 0
    wait_until 60 metric_is racewatch_targets_attached 0
    assert_text_unchanged
    kill -0 "$TARGET_PID"

    run ! pod_curl http://127.0.0.1:9466/recording
    ask_agent /recording --output "$RECORDING"
    assert_race_between countQuote countQuote
    assert_report '.run | [.host, .pod_namespace, .pod, .container, .pid]
        == [$node, "shop", "web", "app", $pid]' --arg node "$NODE" --argjson pid "$TARGET_PID"
    RECORDING=pods/racewatch-$NODE/state/recordings assert_race_between countQuote countQuote

    # That the watcher sees sampling where there was some gives weight to its silence elsewhere.
    [[ -s $touches_of_web ]]
    [[ -z $(cat "${logs[@]}") ]]
}
