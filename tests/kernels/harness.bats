#!/usr/bin/env bats
# The scripts that run tests in guests must not pass what they should fail. This runs on the host.

bats_require_minimum_version 1.5.0

setup() {
    cd "$BATS_TEST_DIRNAME/../.." || return
    KERNEL=${KERNEL:-${BUILD:-build}/kernels/7}
    export GUEST_LOG=$BATS_TEST_TMPDIR/console.log
}

check_line() {
    printf '[    1.000000] booted\r\n[   19.339939] %s\r\n' "$1" >"$GUEST_LOG"
    tests/kernels/check-log "$GUEST_LOG"
}

@test "an oops, a warning, a lockup or a stall fails the kernel's log" {
    local line
    while read -r line; do
        run -1 check_line "$line"
        [[ $output == *"$line"* ]]
    done <<'LINES'
BUG: unable to handle page fault for address: ffffca67415d7478
Oops: Oops: 0000 [#1] SMP NOPTI
general protection fault, probably for non-canonical address 0xdead000000000100: 0000 [#1] SMP
kernel BUG at mm/slub.c:563!
Kernel panic - not syncing: Fatal exception
WARNING: CPU: 1 PID: 391 at arch/x86/kernel/traps.c:1006 exc_debug+0x10b/0x170
WARNING: arch/x86/kernel/traps.c:1286 at exc_debug_kernel+0x10b/0x170, CPU#1: counter/391
watchdog: BUG: soft lockup - CPU#0 stuck for 22s! [counter:391]
watchdog: CPU1: Watchdog detected hard LOCKUP on cpu 0
INFO: task racewatch:140 blocked for more than 120 seconds.
rcu: INFO: rcu_preempt detected stalls on CPUs/tasks:
rcu: INFO: rcu_preempt self-detected stall on CPU
rcu: INFO: rcu_preempt detected expedited stalls on CPUs/tasks: { P391 } 5300 jiffies s: 9
INFO: rcu_tasks_trace detected stalls on tasks:
uprobe: counter:391 failed to execute the probed insn, sending SIGILL.
LINES
}

@test "a process that faults or runs out of memory does not, and a missing log does" {
    check_line 'traps: forms[391] general protection fault ip:401000 sp:7ffd0 error:0 in forms'
    check_line 'Memory cgroup out of memory: Killed process 140 (racewatch)'
    run -1 tests/kernels/check-log "$BATS_TEST_TMPDIR/missing"
}

@test "a removal that a kill cut short is mentioned" {
    run -0 check_line 'uprobe: racewatch:140 failed to unregister, leaking uprobe'
    [[ $output == *"gave up on removing 1 uprobes" ]]
}

@test "tests on one line are run, and a warning in the guest's log fails those that pass" {
    local file
    file=$(mktemp -p "${BUILD:-build}" --suffix .bats) # the guest has a /tmp of its own
    printf '@test "%s" { %s; }\n' first true second "echo '<4>WARNING: a trial' >/dev/kmsg" >"$file"
    run tests/kernels/run "$KERNEL" "$file" 3>&-
    rm "$file"
    ((status == 1))
    [[ $output == *"the kernel complained"*"FAILED "*"of 2 tests, 2 passed, 0 failed"* ]]
}
