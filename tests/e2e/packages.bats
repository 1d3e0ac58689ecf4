# The .deb, the static binary and `make install`, each used away from the checkout.
# shellcheck disable=SC2016 # the variables in single quotes are jq's or an inner shell's
# bats file_tags=waits

load helpers
load containers
load realtime

teardown() {
    containers_teardown
    common_teardown
}

# make_in FOLDER ARGUMENTS...: free of the settings of a make that runs the tests.
make_in() {
    env -u MAKEFLAGS -u MAKELEVEL -u BUILD make --silent --jobs "$(nproc)" --directory "$@" 3>&-
}

# Sets DEB, and VERSION to what the program says.
build_deb() {
    VERSION=$("$RACEWATCH" --version | cut -d' ' -f2)
    DEB=$BUILD/racewatch_${VERSION}_amd64.deb
    [[ -e $BATS_FILE_TMPDIR/deb-is-built ]] && return
    make_in "$ROOT" "BUILD=$(realpath --relative-base "$ROOT" "$BUILD")" deb
    touch "$BATS_FILE_TMPDIR/deb-is-built"
}

# A mount namespace in which the system's folders take changes into memory and the checkout is empty.
# Sets SCRATCH_SYSTEM to the words that run a command in it.
start_scratch_system() {
    mkdir changes
    start_process unshare --mount bash -ec '
        mount -t tmpfs tmpfs changes
        for folder in etc usr var; do
            mkdir "changes/$folder"{,.work}
            mount -t overlay overlay "/$folder" \
                -o "lowerdir=/$folder,upperdir=changes/$folder,workdir=changes/$folder.work"
        done
        for folder in /run "$@"; do [[ ! -d $folder ]] || mount -t tmpfs tmpfs "$folder"; done
        echo ready
        exec sleep infinity' _ "$BUILD" "$ROOT"
    SCRATCH_SYSTEM=(nsenter --target "$STARTED_PID" --mount --wd)
    wait_for_line "$STARTED_LOG" '^ready$'
}

in_scratch_system() {
    "${SCRATCH_SYSTEM[@]}" "$@" 3>&-
}

# Slim images tell dpkg to leave out manuals and documents.
install_deb() {
    build_deb
    cp "$DEB" .
    start_scratch_system
    in_scratch_system dpkg --path-include '/*' --install "$(basename "$DEB")"
}

start_demo() {
    cp "$TARGETS/demo-server" .
    start_target "$PWD/demo-server"
}

# assert_finds_demo_race COMMAND...: the command is racewatch, by some way.
assert_finds_demo_race() {
    start_demo
    run timeout 150 "$@" record -p "$TARGET_PID" -o "$RECORDING" -d 90s --budget 20% --halt-on-race 3>&-
    assert_status "$RACE_FOUND"
    assert_race_between countQuote countQuote
}

# A root with the package's files over this machine's /usr. Its systemd knows no unit but the
# package's and the demo's, which runs as another user.
make_systemd_root() {
    build_deb
    dpkg-deb --extract "$DEB" package
    mkdir -p root/etc/units/racewatch.service.d root/{opt,var/tmp,var/log,tmp}
    ln -s usr/{bin,sbin,lib,lib64} root
    cp -R package/etc root
    cp package/lib/systemd/system/racewatch.service root/etc/units
    cp "$TARGETS/demo-server" root/opt
    systemd-id128 new >root/etc/machine-id
    printf '%s\n' root:x:0:0::/:/bin/sh demo:x:1000:1000::/:/bin/sh >root/etc/passwd
    printf '%s\n' '[Unit]' | tee root/etc/units/{sysinit,basic}.target >/dev/null
    printf '%s\n' '[Service]' ExecStart=/opt/demo-server User=demo >root/etc/units/demo.service
    printf '%s\n' '[Service]' StandardOutput=append:/var/log/agent StandardError=inherit \
        >root/etc/units/racewatch.service.d/no-journal.conf
}

# As the first process of a container, with a network and cgroups of its own.
start_systemd() {
    local mounts
    mounts=$(jq --null-input --arg layers "lowerdir=$PWD/package/usr:/usr" '[
        {destination: "/usr", type: "overlay", source: "overlay", options: ["ro", $layers]},
        {destination: "/run", type: "tmpfs", source: "tmpfs"},
        {destination: "/sys/fs/cgroup", type: "cgroup2", source: "cgroup2"}]')
    start_container systemd root --cgroupns --env container=runc --env SYSTEMD_UNIT_PATH=/etc/units \
        --env SYSTEMD_GENERATOR_PATH=/nowhere \
        --caps "$RACEWATCH_CAPABILITIES,SYS_ADMIN,SYS_CHROOT,SETPCAP,MKNOD,CHOWN,FOWNER,DAC_OVERRIDE,KILL" \
        --edit ".mounts += $mounts | .root.readonly = false | .process.noNewPrivileges = false" \
        --edit '.linux.readonlyPaths = ["/proc/sys"]' -- /lib/systemd/systemd --unit demo.service
    allow_realtime "$CONTAINER_PID"
    wait_until 60 in_systemd systemctl --quiet is-active demo
}

in_systemd() {
    nsenter --target "$CONTAINER_PID" --all "$@" 3>&-
}

agent_has_metric() {
    in_systemd curl --silent --noproxy '*' http://127.0.0.1:9466/metrics | grep -qxF "$1"
}

@test "the .deb passes lintian without errors or warnings" {
    build_deb
    lintian --fail-on error,warning "$DEB"
    [[ $(dpkg-deb --field "$DEB" Version) == "$VERSION" ]]
}

@test "the installed .deb finds the demo's race, and purging it leaves nothing" {
    install_deb
    assert_finds_demo_race "${SCRATCH_SYSTEM[@]}" racewatch
    in_scratch_system racewatch agent --check
    in_scratch_system man --where racewatch
    in_scratch_system test -s /usr/share/bash-completion/completions/racewatch
    in_scratch_system test -s /usr/share/zsh/vendor-completions/_racewatch
    in_scratch_system grep -q LGPL /usr/share/doc/racewatch/copyright
    run in_scratch_system systemctl is-enabled racewatch
    [[ $output == disabled ]]

    in_scratch_system install -D /dev/null /var/lib/racewatch/format-1
    in_scratch_system dpkg --purge racewatch
    [[ -z $(in_scratch_system find changes -name '*racewatch*' -not -type c) ]]
}

@test "systemd finds no fault in the unit, and rates its exposure as OK" {
    install_deb
    run in_scratch_system systemd-analyze verify racewatch.service
    [[ $status == 0 && $output != *racewatch* ]]
    in_scratch_system systemd-analyze security --offline true --threshold 49 racewatch.service
}

@test "under systemd, the unit samples nothing until a rule is added, and then finds the race" {
    make_systemd_root
    start_systemd
    ln -s "$PWD/root/var/log/agent" "$LOGS/agent"
    in_systemd systemctl start racewatch
    wait_until 60 agent_has_metric 'racewatch_targets 0'

    echo 'targets: [{unit: demo.service}]' >>root/etc/racewatch/agent.yaml
    in_systemd systemctl reload racewatch
    wait_until 180 has_realtime_descendant "$CONTAINER_PID"
    wait_for_line "$LOGS/agent" '"event":"race".*"verdict":"confirmed".*countQuote' 180
    run ! grep 'without CAP_' "$LOGS/agent"

    echo 'no_such_key: 1' >>root/etc/racewatch/agent.yaml
    run ! in_systemd systemctl reload racewatch
    agent_has_metric 'racewatch_targets 1'

    in_systemd systemctl stop racewatch
    [[ $(in_systemd systemctl show --value --property Result racewatch) == success ]]
    in_systemd systemctl --quiet is-active demo
    text_is_unchanged "$(pgrep --parent "$CONTAINER_PID" demo-server)"
}

@test "the static binary finds the demo's race from a root that holds nothing else" {
    make_in "$ROOT" "BUILD=$(realpath --relative-base "$ROOT" "$BUILD")" static
    make_rootfs empty "$BUILD/static/racewatch"
    [[ $(find empty -type f) == empty/bin/racewatch ]]
    start_demo
    run_container static empty --pid host --caps "$RACEWATCH_CAPABILITIES" --mount "$PWD:/tmp" -- \
        racewatch record -p "$TARGET_PID" -o /tmp/test.data -d 90s --budget 20% --halt-on-race
    assert_status "$RACE_FOUND"
    assert_race_between countQuote countQuote
}

@test "make install from a clone finds the demo's race, and make uninstall keeps only what was edited" {
    git -c safe.directory='*' clone --quiet "file://$ROOT" clone
    make_in clone install "PREFIX=$PWD/prefix"
    make_in clone install "DESTDIR=$PWD/a stage"
    grep -q '^ExecStart=/usr/local/bin/racewatch agent --config /etc/racewatch/agent.yaml$' \
        "a stage/usr/local/lib/systemd/system/racewatch.service"
    make_in clone uninstall "DESTDIR=$PWD/a stage"
    [[ -z $(find "a stage" -type f -o -name '*racewatch*') ]]

    echo 'turn: 10s' >>prefix/etc/racewatch/agent.yaml
    make_in clone install "PREFIX=$PWD/prefix"
    make_in clone clean
    assert_finds_demo_race prefix/bin/racewatch
    prefix/bin/racewatch agent --config prefix/etc/racewatch/agent.yaml --check

    make_in clone uninstall "PREFIX=$PWD/prefix"
    [[ $(find prefix -type f) == prefix/etc/racewatch/agent.yaml ]]
    grep -qx 'turn: 10s' prefix/etc/racewatch/agent.yaml
}
