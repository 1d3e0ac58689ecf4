/* What sampler.c and sampler_changes.c share. */
#pragma once

#include "policy/meter.h"
#include "sampler/change_poller.h"
#include "sampler/cpu_limits.h"
#include "sampler/exec_session.h"
#include "sampler/forks.h"
#include "sampler/reloads.h"
#include "sampler/sampler.h"

#define FRESH_EXEC_TIME (5 * MILLISECOND)

struct sampler {
    struct sampler_request request;
    struct sampler_options options; /* those of the request, as far as the target allows them */
    int claim;
    struct bpf_session *bpf;
    struct change_poller *poller;
    struct forks forks;
    struct reloads reloads;
    struct budget budget;
    struct meter meter;
    module_vec opened; /* ahead of the first exec session, which takes them */
    struct exec_session *session;
    struct cpu_limits cpu_limits;

    bool has_lost_main_thread;
    bool dropping_events;
    int64_t code_checked_ns; /* for the events that are being read; 0 if not yet */
    bool program_has_ended;  /* by an exec that is not to be followed */
    bool needs_aiming;       /* after an exec, once the new program is mapped */
    int64_t started_ns;      /* of the program, if racewatch launched it; else 0 */
    int64_t rest_ns, woke_ns;
    int64_t deaf_ns; /* how long a change may have waited when the loop last woke */
};

void sampler_begin_session(struct sampler *sampler);
void sampler_begin_start_up(struct sampler *sampler);
void sampler_read_events(struct sampler *sampler);

/* If the target cannot be probed, or must not be: says why, changes the options, and returns true.
 */
bool sampler_give_up_probes(struct sampler *sampler, const module_vec *modules);
/* Acts on what the poller has seen. `readable` is about its descriptor. */
struct error *sampler_follow_changes(struct sampler *sampler, bool readable);
/* Takes the probes out if a fork has inherited them, and charges for that. */
void sampler_follow_forks(struct sampler *sampler, int64_t now_ns);
