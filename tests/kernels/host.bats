#!/usr/bin/env bats
# What takes a whole machine: systemd, and lockdown. These tests change it, so they run only in a guest.

load ../e2e/helpers

setup() {
    [[ $(findmnt --noheadings --output SOURCE,FSTYPE / | xargs) == "host 9p" ]] ||
        fail "these tests MUST RUN IN A GUEST: use make test-kernels"
    common_setup
}

# Installs racewatch under /usr/local, and a racy C server that runs as another user.
install_services() {
    local units=/usr/local/lib/systemd/system
    mount -t tmpfs -o mode=755 tmpfs /usr/local
    make --silent --directory "$ROOT" --assume-old all install SYSCONFDIR=/usr/local/etc
    printf '%s\n' 'targets: [{unit: counter.service}]' 'target_budget: 50%' 'max_pause: 200ms' 'turn: 10m' \
        >>/usr/local/etc/racewatch/agent.yaml
    sed -i 's/^budget:.*/budget: 100%/' /usr/local/etc/racewatch/agent.yaml

    install -Dp -m 644 {"$ROOT",/usr/local/src}/tests/targets/c/counter.c
    install -p "$TARGETS/counter-installed" /usr/local/bin/counter
    printf '%s\n' '[Service]' 'ExecStart=/usr/local/bin/counter racy' User=nobody >"$units/counter.service"
    echo '[Unit]' | tee "$units"/{sysinit,basic}.target >/dev/null
    mkdir "$units/racewatch.service.d"
    printf '%s\n' '[Service]' "StandardOutput=append:$LOGS/agent" StandardError=inherit \
        >"$units/racewatch.service.d/no-journal.conf"
}

# It knows only those units, and shares all with the test but its pids and mounts.
start_systemd() {
    mount -t tmpfs -o mode=755 tmpfs /var/lib
    mount -t tracefs tracefs /sys/kernel/tracing
    start_process env container=test SYSTEMD_UNIT_PATH=/usr/local/lib/systemd/system \
        SYSTEMD_GENERATOR_PATH=/nowhere unshare --pid --kill-child --mount-proc \
        /lib/systemd/systemd --unit counter.service
    wait_until 60 pgrep --parent "$STARTED_PID" >systemd.pid
    wait_until 60 in_systemd systemctl --quiet is-active counter
}

in_systemd() {
    nsenter --target "$(<systemd.pid)" --pid --mount "$@" 3>&-
}

@test "the packaged unit confirms a C race, reads its source, and lacks nothing" {
    install_services
    start_systemd
    in_systemd systemctl start racewatch
    wait_for_line "$LOGS/agent" '"event":"race".*"verdict":"confirmed"' 120
    grep -q '"source_line":"[^"]*requests_served++' "$LOGS/agent"
    run ! grep 'racewatch: sampling' "$LOGS/agent"
    [[ $(<"/proc/$(pgrep --exact rw-watchdog)/oom_score_adj") == -1000 ]]

    in_systemd systemctl stop racewatch
    [[ $(in_systemd systemctl show --value --property Result racewatch) == success ]]
    text_is_unchanged "$(pgrep --exact counter)"
}

# Last, since lockdown cannot be lifted.
@test "lockdown for integrity is fine, and lockdown for confidentiality is named" {
    mount -t securityfs securityfs /sys/kernel/security
    start_target counter racy
    echo integrity >/sys/kernel/security/lockdown
    expect_race 120 --budget 80% --max-pause 200ms

    echo confidentiality >/sys/kernel/security/lockdown
    umount /sys/kernel/security
    assert_refused lockdown=integrity "$RACEWATCH" record -p "$TARGET_PID" -o "$RECORDING" -d 1s
    run -1 "$RACEWATCH" check
    [[ $output == *lockdown=integrity* ]]
}
