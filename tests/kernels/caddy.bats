#!/usr/bin/env bats
# A real server's race, with the budget and the pauses that an emulated CPU needs.

load ../e2e/helpers
load ../e2e/servers

@test "caddy's race on dynamic upstreams is confirmed" {
    start_caddy dynamic
    expect_race 120 --budget 80% --max-pause 200ms
    assert_text_unchanged
    answers "http://127.0.0.1:$PORT/"
    assert_report 'any(confirmed[].accesses[];
        .kind == "write" and (.stack[0].function | test("fillHost|provisionUpstream")))'
}
