#!/usr/bin/env bats
# What a release wrote still opens, and what it offered is still there. A later build may add to it.
# A failure here is a break for users: mend the product, and leave tests/released/ as it is.
# shellcheck disable=SC2016 # the variables in single quotes are jq's and awk's
# bats file_tags=waits

load helpers
load agent
load ../released/extract

RELEASED=$ROOT/tests/released
RELEASES=("$RELEASED"/*/)
unset DEBUGINFOD_URLS # a report would ask there about the stripped program

# listed NAME: the lines of a list, without its comments.
listed() {
    grep -v '^#' "$RELEASED/$1"
}

# assert_has_lines OLD NEW: in any order.
assert_has_lines() {
    awk 'FILENAME == ARGV[1] { has[$0]; next }
        { count++ }
        !($0 in has) { print "missing: " $0; lacks = 1 }
        END { exit lacks || !count }' "$2" "$1"
}

# assert_same_text OLD NEW: only the summary may have more lines.
assert_same_text() {
    awk 'FILENAME == ARGV[1] { old[++count] = $0; next }
        met < count && $0 "" == old[met + 1] {
            met++
            if (/^(# )?Found /) in_summary = 1
            if (/^#?$/) in_summary = 0
            next
        }
        !in_summary { has_more = 1 }
        END { exit has_more || met < count }' "$1" "$2" && return
    diff "$1" "$2" >&2 || fail "$1 has changed"
}

# assert_same_json OLD NEW: only objects may have more in them. Either file may have several values.
assert_same_json() {
    local changes
    changes=$(jq --null-input --compact-output --slurpfile old "$1" --slurpfile new "$2" '
        def changes($was; $at):
            if type != ($was | type) then $at
            elif type == "object" then
                ($was | keys[]) as $key |
                if has($key) then .[$key] | changes($was[$key]; $at + [$key]) else $at + [$key] end
            elif type == "array" and length == ($was | length) then
                keys[] as $i | .[$i] | changes($was[$i]; $at + [$i])
            else select(. != $was) | $at end;
        $new | changes($old; []) | select(.[-3:] != ["tool", "driver", "version"])') || return
    [[ -z $changes ]] || fail "$1 has changed at $changes"
}

# ADDRESS KIND VALUE for each mark, as docs/containers.md lays them out.
marks() {
    od --address-radix n --format u4 --width=16 --output-duplicates --skip-bytes 16 "$1" |
        awk '{ print $2 ":" $1, $3, $4 }'
}

# copy_with_build_id PROGRAM ID COPY
copy_with_build_id() {
    objcopy --dump-section .note.gnu.build-id=own-note "$1" "$3"
    { head -c 16 own-note && basenc --base16 --decode <<<"${2^^}"; } >note
    objcopy --update-section .note.gnu.build-id=note "$3"
}

# NAME TYPE LABEL... for each series. Only labels with a fixed set of values keep theirs.
metric_shapes() {
    sed -E 's/([{,])(verdict|outcome|part|state)="([a-z_]+)"/\1\2=\3/g; s/="([^"\\]|\\.)*"//g' |
        awk '$2 == "TYPE" { type[$3] = $4 }
            !/^#/ { $0 = $1; gsub(/[{,}]/, " "); $1 = $1 " " type[$1]; print }'
}

# copy_state RELEASE: for the agent "node".
copy_state() {
    rm -rf node node.out
    cp -r "$1/agent/state" node
}

@test "released recordings give the same reports" {
    for release in "${RELEASES[@]}"; do
        cd "$release"
        [[ -s reports/index ]]
        while read -r file expected arguments; do
            echo "racewatch report $arguments"
            status=0
            # shellcheck disable=SC2086 # several words
            "$RACEWATCH" report $arguments >"$LOGS/report" || status=$?
            assert_status "$expected"
            case $file in
            *.json | *.sarif) assert_same_json "reports/$file" "$LOGS/report" ;;
            *) assert_same_text "reports/$file" "$LOGS/report" ;;
            esac
        done <reports/index
    done
}

@test "every released JSON key is written" {
    for release in "${RELEASES[@]}"; do
        run -66 "$RACEWATCH" report --format json --shared -o report.json "$release/recordings"
        json_keys <report.json >keys
        assert_has_lines "$release/json-keys" keys
    done
}

# A file that is not understood is replaced, or left as it is: so it must be new, and lose nothing.
@test "every mark of a released coverage file survives a run" {
    for old in "$RELEASED"/*/coverage/*.coverage; do
        name=$(basename "$old")
        copy_with_build_id "$TARGETS/counter" "${name%.coverage}" program
        install -D "$old" "kept/$name"
        ln -f "kept/$name" before
        start_target ./program correct
        # With --focus the sweep stays where it was.
        start_racewatch --coverage kept --focus '^serve$'
        wait_for_report '.stats.functions_scanned > 0'
        stop_racewatch
        stop_target
        [[ ! kept/$name -ef before ]] || fail "the file was not written"

        # Counts and times only grow.
        lost=$(awk 'FILENAME == ARGV[1] { now[$1, $2] = $3; next }
            !(($1, $2) in now) || now[$1, $2] < $3' <(marks "kept/$name") <(marks "$old"))
        [[ -z $lost ]] || fail "lost: $lost"
    done
}

@test "the agent serves the races of a released state, and does not print them again" {
    for release in "${RELEASES[@]}"; do
        copy_state "$release"
        write_config node
        start_agent node
        wait_for_metric races_unannounced '== 0'
        fetch /metrics | metrics_of_races | diff "$release/agent/metrics" -
        fetch /recording >served.data
        run -66 "$RACEWATCH" report -o served.txt served.data
        assert_same_text "$release/agent/served.txt" served.txt
        stop_agent
        [[ ! -s node.out ]] || fail "printed again: $(cat node.out)"
        assert_has_lines <(cd "$release/agent/state" && find . -type f -exec cksum {} +) \
            <(cd node && find . -type f -exec cksum {} +)
    done
}

@test "the agent prints the same lines for the races of a released state" {
    for release in "${RELEASES[@]}"; do
        copy_state "$release"
        rm node/announced/*
        write_config node
        start_agent node
        wait_for_metric races_unannounced '== 0'
        stop_agent
        assert_same_json <(jq --slurp 'sort_by(.race.id)' "$release/agent/lines.json") \
            <(jq --slurp 'sort_by(.race.id)' node.out)
    done
}

# Flags are taken in order, and --help ends the command before it acts on any.
@test "every released flag is accepted" {
    touch known
    listed flags >list
    while read -r command flag; do
        run timeout $((60 * SLOWDOWN)) "$RACEWATCH" "$command" "$flag" --help
        [[ $status == 0 && $output == "Usage: racewatch $command "* ]] || fail "$command $flag: $output"
    done <list
}

@test "every released exit status is given" {
    cp "${RELEASES[0]}"/recordings/* .
    echo race:count_request >known
    echo 'budget: 5%' >good.yaml
    echo 'no_such_key: 1' >bad.yaml
    echo 'exit 7' >exits
    echo 'kill -TERM $$' >is-killed
    start_target counter racy
    listed statuses >list
    while read -r expected arguments; do
        # shellcheck disable=SC2086 # several words
        run "$RACEWATCH" ${arguments/PID/$TARGET_PID} </dev/null 3>&-
        assert_status "$expected" || fail "racewatch $arguments: $output"
    done <list
}

@test "every released configuration key is accepted" {
    touch known ca.crt
    echo secret >token
    listed config-keys >list
    while read -r line; do
        echo "${line//DIR/$PWD}" | tee agent.yaml
        "$RACEWATCH" agent --check --config agent.yaml
    done <list
}

# Some series come only with a race, a turn that has ended, or a rule for pods.
@test "every released metric has its type and labels" {
    mkdir account
    echo secret >account/token
    openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -noenc -subj /CN=kubernetes \
        -addext subjectAltName=IP:127.0.0.1 -keyout key -out account/ca.crt
    # The second answer is never asked for, and keeps the server there.
    start_process python3 "$ROOT/tests/e2e/scripted-api-server.py" account/ca.crt key requests 429:600 500
    wait_for_line "$STARTED_LOG" '^https:'
    # shellcheck disable=SC2034 # kubernetes_settings reads it
    KUBE_URL=$(head -1 "$STARTED_LOG")

    copy_state "${RELEASES[0]}"
    start_copy quiet counter correct
    write_config node 'turn: 1s' "$(kubernetes_settings)" \
        "targets: [{executable: $PWD/bin/quiet}, {pod_label: on=true}]"
    start_agent node
    wait_for_metric turns_total '>= 1' sampled
    fetch /metrics | metric_shapes >shapes
    assert_has_lines <(listed metrics) shapes
}

@test "every released route answers" {
    copy_state "${RELEASES[0]}"
    write_config node
    start_agent node
    listed routes >list
    while read -r route type; do
        for method in --get --head; do
            answer=$(fetch "$route" "$method" --output body --write-out '%{http_code} %{content_type}')
            [[ ${answer%%;*} == "200 $type" ]] || fail "$method $route: $answer"
        done
    done <list
    [[ $(fetch /healthz) == ok ]]
}
