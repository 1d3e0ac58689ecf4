/*
 * The sampling of one program, from attach or exec to the next exec. It joins the policy to the
 * program's code, to the kernel and to the analysis, and decides nothing itself.
 */
#pragma once

#include "analysis/findings.h"
#include "policy/meter.h"
#include "probe/bpf_session.h"

/* What lasts through an exec. */
struct exec_session_setup {
    const struct process *process;
    const struct sampler_options *options;
    module_vec *opened; /* modules that it need not open again; it leaves this empty */
    struct bpf_session *bpf;
    struct meter *meter;
    struct run *run;
    race_listener *listener;
    void *listener_context;
};

struct exec_session;

/* It knows no code until it is refreshed, and places no probe until it is advanced or primed. */
struct exec_session *exec_session_create(const struct exec_session_setup *setup);
void exec_session_destroy(struct exec_session *session);

/* Fails if the executable cannot be read, or if --focus, --exclude or --watch names nothing. */
struct error *exec_session_aim(struct exec_session *session);
/* As modules_refresh(). If any code has gone, events from before must be dropped. */
bool exec_session_refresh_modules(struct exec_session *session, const mapping_vec *put_off);
const module_vec *exec_session_modules(const struct exec_session *session);
bool exec_session_is_go(const struct exec_session *session);
/* Whether any are in the target, or were until lately. */
bool exec_session_has_probes(const struct exec_session *session);

/* Sets tripwires at once, for a program that is just starting. */
void exec_session_prime(struct exec_session *session);
/* Does what the budget allows now. Returns how long it can be left alone. */
int64_t exec_session_advance(struct exec_session *session, int64_t now_ns);
void exec_session_add_event(struct exec_session *session, const void *event);

/* Takes every probe out, and waits for that. It can be advanced again. */
void exec_session_withdraw(struct exec_session *session);
/* The same, which frees the forks too, after they have had the probes for so long. */
void exec_session_free_forks(struct exec_session *session, unsigned cores, int64_t time_ns);
