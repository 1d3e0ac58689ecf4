# Runs agents on loopback. It needs e2e/helpers.bash, and scripts/soak-agent uses it too.
# Rules must match only the test's own processes: copies under $PWD, or cgroups below its own.
# shellcheck disable=SC2034 # the variables are for the tests

# write_config NAME [LINE...]: NAME.yaml, with its state in NAME/ and a budget for quick results.
# A line replaces the default for its key.
write_config() {
    local default
    {
        for default in "host: $1" "state_dir: $PWD/$1" 'budget: 30%' 'target_budget: 20%' \
            'turn: 3s' 'http: {listen: "127.0.0.1:0"}'; do
            [[ $(printf '\n%s' "${@:2}") == *$'\n'"${default%%:*}:"* ]] || echo "$default"
        done
        printf '%s\n' "${@:2}"
    } >"$1.yaml"
}

# start_agent NAME [STDOUT]: sets AGENT_PID, AGENT_LOG and AGENT_URL. Races go to NAME.out.
start_agent() {
    # shellcheck disable=SC2016 # the inner shell expands them
    start_process bash -c 'exec "$0" agent --config "$1" >>"$2"' "$RACEWATCH" "$1.yaml" "${2:-$1.out}"
    AGENT_PID=$STARTED_PID AGENT_LOG=$STARTED_LOG
    poll 60 agent_has_started_or_ended || true
    wait_for_line "$AGENT_LOG" 'agent .* started' 0 && find_agent_url
}

agent_has_started_or_ended() {
    grep -q 'agent .* started' "$AGENT_LOG" || has_ended "$AGENT_PID"
}

find_agent_url() {
    AGENT_URL=$(sed -n 's/.*listening on //p' "$AGENT_LOG" | tail -1)
}

stop_agent() {
    local status
    kill -TERM "$AGENT_PID" && wait_for_exit "$AGENT_PID" || return
    ((status == 0)) || fail "the agent exited with $status"
}

count_reloads() {
    grep -cE 'reloaded |keeping the old' "$AGENT_LOG" || true
}

has_reloaded_since() {
    (($(count_reloads) > $1))
}

reload_agent() {
    local before
    before=$(count_reloads)
    kill -HUP "$AGENT_PID" && wait_until 30 has_reloaded_since "$before"
}

# fetch PATH [CURL OPTIONS...]
fetch() {
    curl --silent --show-error --fail --noproxy '*' --max-time 60 "${@:2}" "$AGENT_URL$1"
}

# metric NAME [TEXT]: the sum of racewatch_NAME's series, or of those whose labels have the text.
metric() {
    fetch /metrics | awk -v name="racewatch_$1" -v text="${2:-}" '
        ($1 == name || index($1, name "{") == 1) && index($0 " ", text == "" ? " " : text) {
            sum += $NF; found = 1
        }
        END { if (found) printf "%.15g\n", sum; exit !found }'
}

# metric_is NAME COMPARISON [TEXT], as in: metric_is races '>= 1' confirmed
metric_is() {
    local value
    value=$(metric "$1" "${3:-}") && awk "BEGIN { exit !($value $2) }"
}

wait_for_metric() {
    wait_until 180 metric_is "$@"
}

# The pids of the agent's `racewatch record` children.
samplers() {
    cat "/proc/$AGENT_PID/task/$AGENT_PID/children"
}

# is_sampled PID
is_sampled() {
    local sampler
    for sampler in $(samplers); do
        grep -qzx -- "--pid=$1" "/proc/$sampler/cmdline" 2>/dev/null && return
    done
    return 1
}

# start_copy NAME TARGET ARGUMENTS...: start_target for a copy that is $PWD/bin/NAME.
start_copy() {
    mkdir -p bin
    [[ -e bin/$1 ]] || cp "$TARGETS/$2" "bin/$1"
    start_target "$PWD/bin/$1" "${@:3}"
}

# The path of a slice that holds this test's cgroups and no others.
own_slice() {
    echo "/racewatch$(sha256sum <<<"$PWD" | cut -c-16).slice"
}

cgroup_mount() {
    findmnt --noheadings --first-only --types cgroup2 --output TARGET
}

# move_to_cgroup PID PATH: PATH is below own_slice.
move_to_cgroup() {
    local folder
    folder=$(cgroup_mount)$(own_slice)/$2
    mkdir -p "$folder" && echo "$1" >"$folder/cgroup.procs"
}

# After the processes have ended.
remove_cgroups() {
    find "$(cgroup_mount)$(own_slice)" -depth -type d -delete 2>/dev/null || true
}

# With e2e/kubernetes.bash: an account that may only list and watch pods, in the folder account/.
create_agent_account() {
    create_namespace shop &&
        kubectl create clusterrole pod-watcher --verb list,watch --resource pods &&
        kubectl --namespace shop create serviceaccount agent &&
        kubectl create clusterrolebinding agent --clusterrole pod-watcher \
            --serviceaccount shop:agent &&
        write_account_folder account shop agent
}

# kubernetes_settings [KEY: VALUE]: the line for write_config, for the node "node-1".
kubernetes_settings() {
    echo "kubernetes: {node: node-1, server: \"$KUBE_URL\", token_file: $PWD/account/token," \
        "ca_file: $PWD/account/ca.crt, ${1:-}}"
}

# fill_disk FOLDER: leaves not a byte free, until FOLDER/filler is removed.
fill_disk() {
    ! cat /dev/zero 2>/dev/null >>"$1/filler"
}
