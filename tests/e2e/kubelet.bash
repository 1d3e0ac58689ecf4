# Does for one Pod what a controller, a kubelet and a runtime would: all that runc is told comes from
# the Pod as the API server returns it. `load kubelet` after containers and kubernetes.
# shellcheck disable=SC2016 # the variables in single quotes are jq's

# create_daemon_pod NAMESPACE DAEMONSET NODE: creates the Pod DAEMONSET-NODE, which faces admission.
create_daemon_pod() {
    kubectl --namespace "$1" get daemonset "$2" --output json |
        jq --arg name "$2-$3" --arg node "$3" '.spec.template
            | . + {apiVersion: "v1", kind: "Pod"} | .metadata.name = $name | .spec.nodeName = $node' |
        kubectl --namespace "$1" create --warnings-as-errors --filename -
}

# unpack_object NAMESPACE configmap|secret NAME FOLDER: a file for each key.
unpack_object() {
    local key content
    kubectl --namespace "$1" get "$2" "$3" --output json >"$4.json" || return
    while read -r key content; do
        base64 --decode <<<"$content" >"$4/$key"
    done < <(jq --raw-output '.kind as $kind | .data | to_entries[]
        | "\(.key) \(.value | if $kind == "Secret" then . else @base64 end)"' "$4.json")
}

# prepare_volume NAMESPACE KIND SOURCE FOLDER: prints what to mount.
prepare_volume() {
    local folder=$4
    mkdir -p "$folder"
    case $2 in
    configMap | secret) unpack_object "$1" "${2,,}" "$3" "$folder" ;;
    projected) write_account_folder "$folder" "$1" "$3" ;;
    Directory) folder=$3 ;;
    DirectoryOrCreate) ;; # the node's own, so that this machine keeps nothing
    *) fail "no volume of the kind $2 is known" ;;
    esac || return
    echo "$folder"
}

MOUNTS_OF_POD='.spec as $spec | $spec.containers[0].volumeMounts[] as $mount
    | $spec.volumes[] | select(.name == $mount.name)
    | [$mount.name, $mount.mountPath, if $mount.readOnly then "ro" else "rw" end,
       .hostPath.type // (keys - ["name"])[0],
       .hostPath.path // .configMap.name // .secret.secretName // $spec.serviceAccountName]
    | @tsv'

# A setting that would confine the container, and that is not carried out here, is an error.
OPTIONS_OF_POD='.spec as $spec | $spec.containers[0] | .securityContext as $security
    | if $security | .capabilities.drop != ["ALL"] or .privileged or $spec.hostNetwork
          or .seccompProfile.type != "Unconfined" or .appArmorProfile.type != "Unconfined"
      then error("this kubelet cannot honour the security context") else . end
    | "--caps", ($security.capabilities.add - ($lacking | split(",")) | join(",")),
      "--user", $security.runAsUser,
      (select($spec.hostPID) | "--pid", "host"),
      (.env[] | "--env", "\(.name)=\(.value // {"spec.nodeName": $spec.nodeName}[.valueFrom.fieldRef.fieldPath])"),
      "--edit", ".root.readonly = \($security.readOnlyRootFilesystem == true)",
      "--edit", ".process.noNewPrivileges = \($security.allowPrivilegeEscalation == false)",
      "--edit", ".linux.resources.memory.limit = \(.resources.limits.memory | rtrimstr("Gi") | tonumber * pow(2; 30))",
      "--", .command[], .args[]?'

# What runtimes hide from every container that is not privileged.
MASKS='.linux.maskedPaths = ["/proc/acpi", "/proc/kcore", "/proc/keys", "/proc/timer_list",
                             "/proc/sched_debug", "/proc/scsi", "/sys/firmware"]
    | .linux.readonlyPaths = ["/proc/bus", "/proc/fs", "/proc/irq", "/proc/sys", "/proc/sysrq-trigger"]'

# The Pod's network has only a loopback, on which port 443 leads to the API server, as its Service would.
start_pod_network() {
    start_process unshare --net sh -c 'ip link set lo up && echo ready && exec sleep infinity'
    POD_NETWORK=/proc/$STARTED_PID/ns/net
    wait_for_line "$STARTED_LOG" '^ready$'
    start_process socat UNIX-LISTEN:service.socket,fork "TCP:127.0.0.1:$KUBE_PORT"
    start_process nsenter "--net=$POD_NETWORK" \
        socat TCP-LISTEN:443,bind=127.0.0.1,reuseaddr,fork UNIX:service.socket
}

# run_pod NAMESPACE POD ROOTFS: sets what start_container does.
run_pod() {
    local pod name path mode kind source mounts=() options lacking=''
    pod=$(kubectl --namespace "$1" get pod "$2" --output json)
    while read -r name path mode kind source; do
        source=$(prepare_volume "$1" "$kind" "$source" "$PWD/pods/$2/$name")
        mounts+=(--mount "$source:$path:$mode")
    done < <(jq --raw-output "$MOUNTS_OF_POD" <<<"$pod")
    # A machine that is itself a sandbox may not have it to give.
    if ! capsh --has-b=cap_sys_resource 2>/dev/null; then
        lacking=SYS_RESOURCE
        echo "# NOT TESTED: the Pod runs without CAP_$lacking, which this machine lacks" >&3
    fi
    options=$(jq --raw-output --arg lacking "$lacking" "$OPTIONS_OF_POD" <<<"$pod")
    mapfile -t options <<<"$options"

    start_pod_network
    start_container "$2" "$3" --cgroupns "${mounts[@]}" --edit "$MASKS" \
        --cgroup "kubepods/burstable/pod$(pod_uid "$1" "$2")/$(new_container_id)" \
        --edit "(.linux.namespaces[] | select(.type == \"network\")).path = \"$POD_NETWORK\"" \
        --env KUBERNETES_SERVICE_HOST=127.0.0.1 --env KUBERNETES_SERVICE_PORT=443 "${options[@]}"
}

# pod_curl ARGUMENTS...: from within the network of the Pod that run_pod started.
pod_curl() {
    nsenter "--net=$POD_NETWORK" curl --silent --fail --noproxy '*' --max-time 60 "$@"
}

# pod_is_live NAMESPACE POD: by its own liveness probe.
pod_is_live() {
    pod_curl --output /dev/null "$(kubectl --namespace "$1" get pod "$2" --output json |
        jq --raw-output '.spec.containers[0] | .livenessProbe.httpGet as $probe | .ports[]
            | select(.name == $probe.port) | "http://127.0.0.1:\(.containerPort)\($probe.path)"')"
}

# Those that the kernel says the last container's process has, sorted and without CAP_.
pod_capabilities() {
    capsh "--decode=$(awk '/^CapEff:/ {print $2}' "/proc/$CONTAINER_PID/status")" |
        sed 's/.*=//; s/cap_//g' | tr ',a-z' '\nA-Z' | sort
}
