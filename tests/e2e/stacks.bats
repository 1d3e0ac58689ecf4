#!/usr/bin/env bats
# Stacks that are hard to unwind, and the stacks that started native threads.
# shellcheck disable=SC2016 # the variables in single quotes are jq's

load helpers

# assert_stacks FILTER [JQ OPTIONS...]: of the first race's accesses, as {stack, created_at} with
# the names of the functions in one string.
assert_stacks() {
    assert_report '.races[0].accesses | map({stack, created_at}
        | map_values(map(.function // "?") | join(" "))) | '"$1" "${@:2}"
}

# record_launched NAME: until it shows a race.
record_launched() {
    start_process "$RACEWATCH" record -o "$RECORDING" --budget 20% -- "$TARGETS/$1"
    wait_for_report '.races != []'
}

@test "a deep stack ends cleanly, a handler's goes on, and each thread has its own creation" {
    start_target frames
    start_racewatch --budget 20% --focus '^bump$'
    wait_until 30 is_probed
    sleep 0.5 # only the main thread is followed from the first moment
    kill -USR1 "$TARGET_PID"
    wait_for_report '.races != []'
    assert_stacks 'any(.[]; (.stack | test("^bump work( descend){20,40}$"))
        and (.created_at | test("pthread_create\\S* spawn start_deep supervise$")))'
    assert_stacks 'any(.[]; (.stack | test("^bump work on_signal \\S+ fault run_handler$"))
        and (.created_at | test("^\\S*pthread_create\\S* spawn start_handler supervise$")))'
}

@test "threads that are older than the run have no creation stack" {
    start_target frames
    kill -USR1 "$TARGET_PID"
    sleep 0.2
    expect_race 90 --budget 20%
    assert_stacks 'all(.[]; .created_at == "")'
}

@test "a thread for each request has its creation stack, with no code patched" {
    start_target churn
    expect_race 90 --budget 30% --no-uprobes
    assert_stacks 'all(.[]; .stack == "serve_request" and (.created_at | endswith(" spawn main")))'
    assert_report 'all(.races[0].accesses[]; .created_at_sampled | not)'
}

@test "std::thread is followed through libstdc++, and an inlined method has its frame" {
    record_launched spawn-c++
    assert_stacks 'all(.[]; (.stack | test("^shop::Till::add\\S* shop::serve"))
        and (.created_at | test("_M_start_thread.* shop::open_tills\\S* main$")))'
    assert_report 'all(.races[0].accesses[].stack; .[0].inlined and (.[-1].module | contains("libstdc++")))'
}

@test "std::thread::spawn is followed through Rust's library" {
    record_launched spawn-rust
    assert_stacks 'all(.[]; .created_at | test("pthread_create.* spawn::open_tills spawn::main .* main$"))'
}

# expect_crossings TARGET CROSSINGS: the stack is whole, through that many changes of language.
expect_crossings() {
    start_target "$1" "$2"
    expect_race 90 --budget 30% --focus goEnter --focus c_enter
    assert_stacks 'all(.[].stack; test(" main\\._Cfunc_c_enter .*main\\.work( \\S+)?$")
        and ([scan("c_enter runtime.asmcgocall |crosscall2 goEnter ")] | length == $n))' \
        --argjson n "$2"
    end_process "$TARGET_PID"
}

@test "stacks go on through cgo, both ways" {
    expect_crossings crossings 1
    expect_crossings crossings 2
    expect_crossings crossings 5
}

@test "the same with a current Go" {
    expect_crossings current-crossings 1
    expect_crossings current-crossings 4
}

@test "the same stripped" {
    local program
    for program in crossings-stripped current-crossings-stripped; do
        start_target "$program" 2
        expect_race 90 --budget 30% --focus goEnter
        assert_stacks 'all(.[].stack; test("^main.goEnter .* crosscall2 .* runtime.cgocall .*main.work"))'
        end_process "$TARGET_PID"
    done
}
