/* The sampling of one program, from attach or exec to the next exec: what it knows and does next.
 */
#pragma once

#include "analysis/findings.h"
#include "probe/bpf_session.h"
#include "sampler/forks.h"
#include "sampler/survey.h"
#include "sampler/watchpoint_sampler.h"

/* What lasts through an exec. */
struct campaign_setting {
    const struct sampler_options *options;
    module_vec *opened; /* modules that it need not open again; it leaves this empty */
    struct rig *rig;
    struct meter *meter;
    struct run *run;
    race_listener *listener;
    void *listener_context;
};

struct campaign;

/* It places no probe until it is advanced or primed. */
struct campaign *campaign_create(const struct campaign_setting *setting);
void campaign_destroy(struct campaign *campaign);

/* Fails if the executable cannot be read, or if --focus, --exclude or --watch names nothing. */
struct error *campaign_aim(struct campaign *campaign);
/* As modules_refresh(). If any code has gone, events from before must be dropped. */
bool campaign_refresh_modules(struct campaign *campaign, const mapping_vec *put_off);
const module_vec *campaign_modules(const struct campaign *campaign);
bool campaign_is_go(const struct campaign *campaign);
/* Whether any are in the target, or were until lately. */
bool campaign_has_probes(const struct campaign *campaign);

/* Sets tripwires at once, for a program that is just starting. */
void campaign_prime(struct campaign *campaign);
/* Does what the budget allows now. Returns how long it can be left alone. */
int64_t campaign_advance(struct campaign *campaign, int64_t now_ns);
void campaign_add_event(struct campaign *campaign, const void *event);

/* Takes every probe out, and waits for that. It can be advanced again. */
void campaign_withdraw(struct campaign *campaign);
/* The same, which frees the forks too, and charges for what those have lost. */
void campaign_free_forks(struct campaign *campaign, const struct fork_exposure *exposure);
