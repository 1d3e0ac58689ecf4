#!/usr/bin/env bats
# The agent in networks of each protocol, and against an API server that is in trouble.
# bats file_tags=waits

load helpers
load agent

# start_in_network ADDRESS...: an agent that listens as the DaemonSet's does, in a network namespace
# that has no link, and only these addresses. WRAPPER may be a command that runs its arguments.
start_in_network() {
    write_config node "http: {$(grep -o 'listen: [^#]*' "$ROOT/packaging/kubernetes/base/agent.yaml")}"
    # shellcheck disable=SC2016 # the inner shell expands them
    start_process unshare --net bash -ec '
        ip link set lo up
        ip address flush lo
        for address in $0; do ip address add "$address" dev lo; done
        [[ $0 == *:* ]] || echo 1 >/proc/sys/net/ipv6/conf/all/disable_ipv6
        echo 1 >/proc/sys/net/ipv6/bindv6only
        exec "$@"' "$*" "${WRAPPER[@]}" "$RACEWATCH" agent --config node.yaml
    wait_for_line "$STARTED_LOG" 'agent .* started'
}

is_healthy_at() {
    [[ $(nsenter --target "$STARTED_PID" --net curl --silent --noproxy '*' "http://$1:9466/healthz") == ok ]]
}

@test "the DaemonSet's agent answers in an IPv4 network" {
    start_in_network 127.0.0.1
    is_healthy_at 127.0.0.1
}

@test "the DaemonSet's agent answers in an IPv6 network" {
    start_in_network ::1
    is_healthy_at '[::1]'
}

@test "the DaemonSet's agent answers on both protocols of a dual stack" {
    start_in_network 127.0.0.1 ::1
    is_healthy_at 127.0.0.1
    is_healthy_at '[::1]'
}

@test "the DaemonSet's agent answers on a kernel without IPv6" {
    WRAPPER=(strace --daemonize --output calls --trace socket --inject socket:error=EAFNOSUPPORT:when=1)
    start_in_network 127.0.0.1
    grep 'AF_INET6.*INJECTED' calls
    is_healthy_at 127.0.0.1
}

# follow_script ANSWER...: see scripted-api-server.py. Its log of requests is the file `requests`.
follow_script() {
    mkdir account
    echo secret >account/token
    openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -noenc -subj /CN=kubernetes \
        -addext subjectAltName=IP:127.0.0.1 -keyout key -out account/ca.crt
    start_process python3 "$ROOT/tests/e2e/scripted-api-server.py" account/ca.crt key requests "$@"
    wait_for_line "$STARTED_LOG" '^https:'
    # shellcheck disable=SC2034 # kubernetes_settings reads it
    KUBE_URL=$(head -1 "$STARTED_LOG")
    write_config node 'targets: [{pod_label: on=true}]' "$(kubernetes_settings)"
    start_agent node
    wait_for_exit "${STARTED_PIDS[0]}" 120
}

@test "pods are never listed at an older version than was seen, unless the server has lost it" {
    follow_script list:5 expire:9 list:12 500 504 list:3 expire:4 list:4
    diff <(cut -d' ' -f2- requests) - <<'REQUESTS'
list 0
watch 5
list 9
watch 12
list 12
list latest
watch 3
list 4
REQUESTS
}

@test "the agent does not come back before Retry-After" {
    follow_script 429:4 list:5
    awk 'NR == 2 { exit $1 - before < 4 } { before = $1 }' requests
}
