#!/usr/bin/env bats
# What the agent serves, read by curl, Prometheus and `racewatch report`.
# bats file_tags=waits

load helpers
load servers
load agent

# status_of PATH [CURL OPTIONS...]
status_of() {
    fetch "$1" --output /dev/null --write-out '%{http_code}' "${@:2}" 2>/dev/null || true
}

alert_fires() {
    curl --silent --noproxy '*' "http://127.0.0.1:$PORT/api/v1/alerts" |
        jq --exit-status --arg id "$1" 'any(.data.alerts[]; .state == "firing"
            and .labels.alertname == "RacewatchRaceConfirmed" and .labels.id == $id)' >/dev/null
}

@test "promtool passes the metrics, Prometheus scrapes them, and the alert fires" {
    start_copy $'odd "name\\ \xff' counter racy
    openssl rand -hex 16 >token
    write_config node "targets: [{executable: $PWD/bin/odd*}]" \
        "http: {listen: \"127.0.0.1:0\", token_file: $PWD/token}"
    start_agent node
    pick_ports
    cat >prometheus.yaml <<YAML
global: {scrape_interval: 1s, evaluation_interval: 1s}
rule_files: [$ROOT/packaging/prometheus/alerts.yaml]
scrape_configs:
  - job_name: racewatch
    authorization: {credentials_file: $PWD/token}
    static_configs: [{targets: ["${AGENT_URL#http://}"]}]
YAML
    promtool check config prometheus.yaml
    start_process prometheus --config.file prometheus.yaml --storage.tsdb.path tsdb \
        --web.listen-address "127.0.0.1:$PORT"

    wait_for_line node.out '"verdict":"confirmed"' 180
    wait_until 120 alert_fires "$(jq --raw-output .race.id node.out | tail -1)"
    wait_until 60 compgen -G 'node/coverage/*'
    write_config node "http: {listen: \"127.0.0.1:0\"}"
    reload_agent
    wait_for_metric coverage_stores '> 0' 'state="held"'
    fetch /metrics | promtool check metrics
}

# download_race URL FILE: once that agent has a race, and several recordings.
download_race() {
    local AGENT_URL=$1
    wait_for_metric races '>= 1' confirmed && wait_for_metric turns_total '>= 2' sampled &&
        fetch /recording --output "$2"
}

@test "three agents' downloads merge into one race with three hosts" {
    local node urls=()
    for node in node-1 node-2 node-3; do
        mkdir -p "bin/$node"
        start_copy "$node/shop" counter racy
        write_config "$node" "targets: [{executable: $PWD/bin/$node/shop}]"
        start_agent "$node"
        urls+=("$AGENT_URL")
    done
    for node in 1 2 3; do
        download_race "${urls[node - 1]}" "node-$node.data"
    done

    run --separate-stderr "$RACEWATCH" report --format json node-{1,2,3}.data
    assert_status "$RACE_FOUND"
    jq --exit-status '(.races | length) == 1 and .races[0].verdict == "confirmed"
        and (.races[0].hosts | sort) == ["node-1", "node-2", "node-3"]' <<<"$output"
}

@test "the token guards all but /healthz, and may be rotated" {
    echo first >token
    write_config node "http: {listen: \"127.0.0.1:0\", token_file: $PWD/token}"
    start_agent node
    [[ $(fetch /healthz) == ok ]]
    local path wrong
    for path in /metrics /recording; do
        [[ $(status_of $path) == 401 && $(status_of $path --oauth2-bearer first) == 200 ]]
    done
    for wrong in firs firstfirst First; do
        [[ $(status_of /metrics --oauth2-bearer $wrong) == 401 ]]
    done
    echo second >token
    [[ $(status_of /metrics --oauth2-bearer first) == 401 ]]
    [[ $(status_of /metrics --oauth2-bearer second) == 200 ]]
    : >token
    [[ $(status_of /metrics --header 'Authorization: Bearer ') == 503 ]]
}

@test "it is read-only, and limits the size and time of a request" {
    write_config node
    start_agent node
    [[ $(status_of /metrics --head) == 200 ]]
    [[ $(status_of /recording --request DELETE) == 405 && $(status_of /metrics --data x) == 405 ]]
    [[ $(status_of /recording/../format-1 --path-as-is) == 404 ]]
    [[ $(status_of /metrics --header "X-Long: $(printf '%020000d' 0)") == 431 ]]

    # A request that never ends, though it never pauses for long.
    exec 7<>"/dev/tcp/127.0.0.1/${AGENT_URL##*:}"
    run timeout 60 bash -c 'printf "GET /" >&7; while printf a >&7; do sleep 0.5; done'
    ((status != 124))
    [[ $(fetch /healthz) == ok ]]
}

@test "idle connections are limited, and let go" {
    write_config node
    start_agent node
    local i fd before=("/proc/$AGENT_PID/fd"/*)
    # shellcheck disable=SC2034 # they are only held open
    for ((i = 0; i < 40; i++)); do exec {fd}<>"/dev/tcp/127.0.0.1/${AGENT_URL##*:}"; done
    [[ $(fetch /healthz --interface 127.0.0.2) == ok ]]
    local during=("/proc/$AGENT_PID/fd"/*)
    ((${#during[@]} - ${#before[@]} <= 17))
    wait_until 60 fetch /healthz
}

@test "a reload moves the server, or keeps it if the new port is taken" {
    write_config other
    start_agent other
    local taken=${AGENT_URL#http://}
    write_config node
    start_agent node

    write_config node "http: {listen: \"$taken\"}"
    reload_agent
    grep -F "node.yaml:6: listen: cannot listen on $taken" "$AGENT_LOG"
    find_agent_url
    metric_is config_ok '== 0'

    write_config node 'http: {listen: off}'
    reload_agent
    [[ $(find "/proc/$AGENT_PID/fd" -lname 'socket:*' | wc -l) == 0 ]]
}
