# Starts Debian's servers on loopback, under load. It needs e2e/helpers.bash's start_process.
# shellcheck disable=SC2034 # TARGET_PID is for the caller

# Sets PORT, which is free along with the next one.
pick_ports() {
    PORT=$((20000 + RANDOM % 10000))
    while ss -Hltn | grep -qE ":($PORT|$((PORT + 1))) "; do PORT=$((PORT + 2)); done
}

answers() {
    curl --silent --fail --noproxy '*' --output /dev/null "$1"
}

# start_caddy dynamic|static: a reverse proxy, whose dynamic upstreams have a known race.
start_caddy() {
    pick_ports
    local upstreams="to 127.0.0.1:$((PORT + 1))"
    if [[ $1 == dynamic ]]; then upstreams="dynamic a localhost $((PORT + 1))"; fi
    cat >Caddyfile <<CADDYFILE
{
	admin off
	auto_https off
}
http://:$PORT {
	bind 127.0.0.1
	reverse_proxy {
		$upstreams
	}
}
http://:$((PORT + 1)) {
	bind 127.0.0.1
	respond "ok"
}
CADDYFILE
    XDG_DATA_HOME=$PWD XDG_CONFIG_HOME=$PWD start_process caddy run --config Caddyfile
    TARGET_PID=$STARTED_PID
    wait_until 60 answers "http://127.0.0.1:$PORT/"
    start_process wrk --threads 1 --connections 16 --duration 15m "http://127.0.0.1:$PORT/"
}

# Puts and gets, through the JSON gateway.
start_etcd() {
    pick_ports
    local client=http://127.0.0.1:$PORT peer=http://127.0.0.1:$((PORT + 1))
    start_process etcd --data-dir "$(mktemp -d -p "$PWD")" --log-level error --logger zap \
        --listen-client-urls "$client" --advertise-client-urls "$client" \
        --listen-peer-urls "$peer" --initial-advertise-peer-urls "$peer" \
        --initial-cluster "default=$peer"
    TARGET_PID=$STARTED_PID
    wait_until 60 answers "$client/health"
    cat >etcd.lua <<'LUA'
local turn = 0
function request()
    turn = turn + 1
    local key = string.format('{"key": "a2V5%04d"', turn % 999)
    if turn % 2 == 0 then return wrk.format("POST", "/v3/kv/range", nil, key .. "}") end
    return wrk.format("POST", "/v3/kv/put", nil, key .. ', "value": "dmFsdWU="}')
end
LUA
    start_process wrk --threads 1 --connections 8 --duration 15m --script etcd.lua "$client"
}

is_listening() {
    ss -Hltn | grep -q "127.0.0.1:$PORT "
}

# Bursts of sets and gets on one connection, until the server goes away.
load_memcached() {
    local i burst=
    for ((i = 0; i < 50; i++)); do
        burst+="set key$1-$i 0 60 5 noreply"$'\r\nvalue\r\n'"get key$1-$i"$'\r\n'
        if ((i % 2)); then burst+="delete key$1-$i noreply"$'\r\n'; fi
    done
    exec 4<>"/dev/tcp/127.0.0.1/$2"
    cat <&4 >/dev/null &
    while printf %s "$burst" >&4; do sleep 0.002; done
}

# A connection for each of four workers.
start_memcached() {
    pick_ports
    start_process memcached --user root --listen 127.0.0.1 --port "$PORT" --udp-port 0 --threads 4
    TARGET_PID=$STARTED_PID
    wait_until 60 is_listening
    local client
    for client in 1 2 3 4; do
        start_process bash -c "$(declare -f load_memcached); load_memcached $client $PORT"
    done
}

# The I/O threads wake only when many clients wait at once.
start_redis() {
    pick_ports
    start_process redis-server --bind 127.0.0.1 --port "$PORT" --save '' \
        --io-threads 2 --io-threads-do-reads yes
    TARGET_PID=$STARTED_PID
    wait_until 60 is_listening
    start_process redis-benchmark -h 127.0.0.1 -p "$PORT" -c 32 -r 1000 -t set,get -l --csv
}
