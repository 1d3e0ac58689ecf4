# A real etcd and kube-apiserver on loopback, with RBAC enforced: `load kubernetes` after helpers.
# No kubelet or controller runs, so a test says what a Pod's status is.
# shellcheck disable=SC2034 # the variables are for the tests

# shellcheck source=servers.bash
source "$(dirname "${BASH_SOURCE[0]}")/servers.bash"

# A folder with bin/kube-apiserver and bin/kubectl, which `make deps` installs.
KUBERNETES=${KUBERNETES:-$BUILD/kubernetes}

require_kubernetes() {
    [[ -x $KUBERNETES/bin/kube-apiserver && -x $KUBERNETES/bin/kubectl ]] && return
    local why="NO KUBERNETES: install micromamba or set KUBERNETES, then run make test"
    if [[ ${CI:-} == true ]]; then fail "$why"; else skip "$why"; fi
}

# kubectl_as TOKEN ARGUMENTS...: never reads the user's own configuration.
kubectl_as() {
    KUBERC=off "$KUBERNETES/bin/kubectl" --kubeconfig /dev/null --cache-dir "$KUBE_STATE/cache" \
        --server "$KUBE_URL" --certificate-authority "$KUBE_CA" --token "$@"
}

# kubectl ARGUMENTS...: as the cluster's administrator.
kubectl() {
    kubectl_as "$KUBE_ADMIN_TOKEN" "$@"
}

# api_status TOKEN METHOD PATH [CURL OPTIONS...]: prints the HTTP status of the answer.
api_status() {
    curl --silent --noproxy '*' --cacert "$KUBE_CA" --max-time 30 --output /dev/null \
        --write-out '%{http_code}' --oauth2-bearer "$1" --request "$2" "$KUBE_URL$3" "${@:4}"
}

api_server_is_ready() {
    [[ $(api_status "$KUBE_ADMIN_TOKEN" GET /readyz) == 200 ]]
}

make_cluster_credentials() {
    openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -noenc -days 7 \
        -subj /CN=kubernetes -addext subjectAltName=IP:127.0.0.1 \
        -keyout "$KUBE_STATE/server.key" -out "$KUBE_CA" 2>/dev/null
    openssl ecparam -genkey -name prime256v1 -noout -out "$KUBE_STATE/accounts.key"
    KUBE_ADMIN_TOKEN=$(openssl rand -hex 16)
    echo "$KUBE_ADMIN_TOKEN,admin,admin,system:masters" >"$KUBE_STATE/tokens.csv"
}

# Also brings it back after stop_api_server, with its port, objects and tokens.
start_api_server() {
    start_process "$KUBERNETES/bin/kube-apiserver" --etcd-servers "$KUBE_ETCD_URL" \
        --bind-address 127.0.0.1 --secure-port "$KUBE_PORT" \
        --advertise-address 127.0.0.1 --endpoint-reconciler-type none \
        --tls-cert-file "$KUBE_CA" --tls-private-key-file "$KUBE_STATE/server.key" \
        --token-auth-file "$KUBE_STATE/tokens.csv" --authorization-mode RBAC \
        --service-account-issuer "$KUBE_URL" --service-account-key-file "$KUBE_STATE/accounts.key" \
        --service-account-signing-key-file "$KUBE_STATE/accounts.key" \
        --service-cluster-ip-range 10.0.0.0/24 --allow-privileged
    KUBE_API_SERVER_PID=$STARTED_PID
    wait_until 180 api_server_is_ready
}

stop_api_server() {
    end_process "$KUBE_API_SERVER_PID"
}

# Runs both until the test ends. Sets KUBE_URL, KUBE_PORT, and KUBE_CA to the certificate's file.
start_kubernetes() {
    require_kubernetes
    local PORT peer
    KUBE_STATE=$(mktemp -d -p "$PWD" kubernetes.XXX)
    KUBE_CA=$KUBE_STATE/ca.crt
    make_cluster_credentials

    pick_ports
    KUBE_ETCD_URL=http://127.0.0.1:$PORT peer=http://127.0.0.1:$((PORT + 1))
    start_process etcd --data-dir "$KUBE_STATE/etcd" --log-level error --logger zap \
        --listen-client-urls "$KUBE_ETCD_URL" --advertise-client-urls "$KUBE_ETCD_URL" \
        --listen-peer-urls "$peer" --initial-advertise-peer-urls "$peer" \
        --initial-cluster "default=$peer"
    wait_until 60 answers "$KUBE_ETCD_URL/health"

    pick_ports
    KUBE_PORT=$PORT KUBE_URL=https://127.0.0.1:$PORT
    start_api_server
}

# create_namespace NAME: with the account that a controller would add, and that a Pod needs.
create_namespace() {
    kubectl create namespace "$1" && kubectl --namespace "$1" create serviceaccount default
}

# issue_token NAMESPACE ACCOUNT [KUBECTL OPTIONS...]: prints it.
issue_token() {
    kubectl --namespace "$1" create token "${@:2}"
}

# write_account_folder FOLDER NAMESPACE ACCOUNT: what a kubelet mounts into the account's Pods.
write_account_folder() {
    mkdir -p "$1"
    cp "$KUBE_CA" "$1/ca.crt"
    printf %s "$2" >"$1/namespace"
    issue_token "$2" "$3" --duration 24h >"$1/token"
}

# Prints an id such as a container runtime gives.
new_container_id() {
    openssl rand -hex 32
}

# set_pod_container NAMESPACE POD CONTAINER_ID: as a kubelet does when "app" starts or restarts.
set_pod_container() {
    kubectl --namespace "$1" patch pod "$2" --subresource status --type merge --patch "$(
        jq --null-input --arg id "containerd://$3" '{status: {phase: "Running", containerStatuses: [{
            name: "app", containerID: $id, image: "app", imageID: "", ready: true, restartCount: 0,
            state: {running: {startedAt: (now | todate)}}}]}}'
    )"
}

# create_pod NAMESPACE POD NODE CONTAINER_ID [LABEL=VALUE...]: running, with one container, "app".
create_pod() {
    jq --null-input --arg name "$2" --arg node "$3" --args '{
        apiVersion: "v1", kind: "Pod",
        metadata: {name: $name,
                   labels: ($ARGS.positional | map(capture("(?<key>[^=]*)=(?<value>.*)")) | from_entries)},
        spec: {nodeName: $node, containers: [{name: "app", image: "app"}]}}' "${@:5}" |
        kubectl --namespace "$1" create --filename - || return
    set_pod_container "$1" "$2" "$4"
}

# pod_uid NAMESPACE POD: a kubelet puts it in the path of the Pod's cgroup.
pod_uid() {
    kubectl --namespace "$1" get pod "$2" --output 'jsonpath={.metadata.uid}'
}

# delete_pod NAMESPACE POD: at once, since no kubelet would confirm it.
delete_pod() {
    kubectl --namespace "$1" delete pod "$2" --force --grace-period 0
}
