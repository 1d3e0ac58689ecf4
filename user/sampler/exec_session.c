#include "sampler/exec_session.h"

#include "base/clock.h"
#include "base/util.h"
#include "program/coverage.h"
#include "program/focus.h"
#include "program/loads.h"
#include "program/lock_sites.h"
#include "program/site_logs.h"
#include "program/stack_scan.h"
#include "program/variable.h"
#include "runtime/library_calls.h"
#include "sampler/near_misses.h"
#include "sampler/uprobe_sampler.h"
#include "sampler/watchpoint_sampler.h"

#define HEADROOM_INTERVAL (2 * SECOND)

_Static_assert(MOST_WATCHES == RW_SLOTS, "without uprobes, each slot is a watch");

struct exec_session {
    struct exec_session_setup setup;
    module_vec modules;
    size_t modules_added; /* to the policy */
    struct function_scanner scanner;
    struct stack_scanner stack_scanner;
    struct policy *policy;
    struct findings findings;
    struct uprobe_sampler *uprobes;
    VEC(struct watchpoint_sampler) watches;
    int64_t headroom_due_ns;
    bool is_loading; /* modules_are_loading(), which is too slow to ask at every step */
};

/* --- The policy's orders. */

static struct result dispatch(struct exec_session *session, const struct order *order)
{
    switch (order->kind) {
    case ORDER_SCAN:
        function_scan(&session->scanner, order->function.module->module, order->function.number);
        break;
    case ORDER_FIND_READERS:
        loads_find_readers(session->setup.options, order->sites[0]->store, order->count,
                           order->found);
        break;
    case ORDER_FIND_READS:
        loads_find_in(session->setup.options, order->function, order->count, order->found);
        break;
    case ORDER_FIND_LOCK:
        /* A handover is two spins, and a target that is short of CPUs is only to be parked. */
        if (!bpf_session_hold_settings(session->setup.bpf)->parks_always)
            vec_push(order->found, lock_site_of(&session->scanner, order->sites[0]->store));
        break;
    case ORDER_ATTACH:
    case ORDER_ATTACH_STACK:
    case ORDER_PERMIT:
    case ORDER_RAISE_LIMIT:
    case ORDER_DETACH:
        return uprobe_sampler_execute(session->uprobes, order);
    case ORDER_START_PROFILE:
    case ORDER_STOP_PROFILE:
        bpf_session_profile(session->setup.bpf, order->kind == ORDER_START_PROFILE);
        break;
    case ORDER_SCAN_STACKS:
        stack_scan(&session->stack_scanner, order->functions);
        break;
    case ORDER_LEARN_ADDRESS:
    case ORDER_WATCH_ADDRESS:
    case ORDER_WATCH_VARIABLE:
        watchpoint_sampler_execute(&session->watches.items[order->watch], order);
        break;
    }
    return (struct result){0};
}

static struct result execute(void *session, const struct order *order)
{
    int64_t began_ns = clock_now(), cpu_ns = clock_read(CLOCK_THREAD_CPUTIME_ID);
    struct result result = dispatch(session, order);
    result.began_ns = began_ns;
    result.cpu_ns += clock_read(CLOCK_THREAD_CPUTIME_ID) - cpu_ns;
    return result;
}

/* --- Beginning and ending. */

static void create_watches(struct exec_session *session)
{
    struct bpf_session *bpf = session->setup.bpf;
    struct rw_shared *shared = bpf_session_programs(bpf)->shared;
    for (unsigned slot = 0; slot < RW_SLOTS; slot++) {
        struct watchpoints *watchpoints = bpf_session_spare_watchpoints(bpf, slot);
        if (!watchpoints)
            continue;
        struct watchpoint_sampler watch = {
            .number = session->watches.count,
            .slot = &shared->slots[slot],
            .hit_limit = &shared->hit_limits[RW_SLOT_HIT_LIMIT(slot)],
            .watchpoints = watchpoints,
            .scanner = &session->scanner,
            .sharing = &session->findings.sharing,
        };
        vec_push(&session->watches, watch);
    }
}

static struct policy *create_policy(struct exec_session *session)
{
    const struct sampler_options *options = session->setup.options;
    const struct links *links = bpf_session_links(session->setup.bpf);
    return policy_create(&(struct policy_setup){
        .executor = {execute, session},
        .meter = session->setup.meter,
        .seed = clock_now(),
        .max_pause_ns =
            MIN(options->max_pause_ns, options->no_uprobes ? RW_TRAP_HOLD_NS : INT64_MAX),
        .longest_spin_ns = RW_SPIN_MAX_NS,
        .batches = links_capacity(links),
        .watches = session->watches.count,
        .no_uprobes = options->no_uprobes,
        .uses_tracefs = links_use_tracefs(links),
        .is_steered = options_have_aim(options),
        .is_confined = options->known_races,
    });
}

struct exec_session *exec_session_create(const struct exec_session_setup *setup)
{
    const struct sampler_options *options = setup->options;
    struct exec_session *session = xcalloc(1, sizeof(*session));
    session->setup = *setup;
    session->modules = *setup->opened;
    *setup->opened = (module_vec){0};
    session->scanner = (struct function_scanner){
        .process = setup->process,
        .options = options,
        .modules = &session->modules,
        .stats = &setup->run->stats,
        /* The kernel emulates a probed call, and forgets the shadow stack when it does. */
        .may_probe_calls = !options->no_uprobes && !process_has_shadow_stack(setup->process),
    };
    session->stack_scanner =
        (struct stack_scanner){.process = setup->process, .modules = &session->modules};
    create_watches(session);
    session->uprobes = uprobe_sampler_create(setup->bpf, setup->process, &session->modules,
                                             &session->findings.sharing);
    session->policy = create_policy(session);
    session->findings = (struct findings){
        .run = setup->run,
        .scanner = &session->scanner,
        .policy = session->policy,
        .creation_stacks = {.scanner = &session->scanner,
                            .policy = session->policy,
                            .thread_starts = bpf_session_thread_starts(setup->bpf)},
        .rechecker = {options->known_races, &setup->run->rechecks, .policy = session->policy},
        .listener = setup->listener,
        .listener_context = setup->listener_context,
    };

    struct rw_shared *shared = bpf_session_programs(setup->bpf)->shared;
    shared->only_from = 0;
    shared->only_to = options->has_watch ? 0 : UINT64_MAX;
    return session;
}

static void keep_what_was_learned(const struct exec_session *session, const struct module *module)
{
    coverage_save(module, session->setup.options->coverage);
    site_logs_add(&session->setup.run->site_logs, module);
}

void exec_session_destroy(struct exec_session *session)
{
    if (!session)
        return;
    exec_session_withdraw(session);
    uprobe_sampler_destroy(session->uprobes);
    vec_free(&session->watches);
    findings_free(&session->findings);
    vec_for_each (module, &session->modules)
        keep_what_was_learned(session, *module);
    policy_destroy(session->policy);
    function_scanner_free(&session->scanner);
    modules_free(&session->modules);
    free(session);
}

static struct error *aim_at_variable(struct exec_session *session)
{
    struct watchpoint_sampler *watch = session->watches.items;
    TRY(variable_find(&session->setup.options->watch, &session->modules, session->setup.process,
                      &watch->variable, &watch->variable_size));
    struct rw_shared *shared = bpf_session_programs(session->setup.bpf)->shared;
    shared->only_from = watch->variable;
    shared->only_to = watch->variable + watch->variable_size;
    policy_note_variable(session->policy);
    return NULL;
}

struct error *exec_session_aim(struct exec_session *session)
{
    TRY(modules_check_executable(&session->modules, session->setup.process));
    const struct sampler_options *options = session->setup.options;
    if (options->known_races && options->is_one_of_many &&
        !rechecker_may_find(&session->findings.rechecker))
        return error_new("no race to recheck is in this program");
    function_ref_vec focus = {0};
    struct error *error = focus_find(&session->scanner, &focus);
    vec_for_each (function, &focus)
        policy_note_focus(session->policy, *function);
    vec_free(&focus);
    return error || !options->has_watch ? error : aim_at_variable(session);
}

/* --- The program's modules. */

const module_vec *exec_session_modules(const struct exec_session *session)
{
    return &session->modules;
}

static const struct module *go_executable(const struct exec_session *session)
{
    vec_for_each (module, &session->modules) {
        if ((*module)->is_executable && !(*module)->gone && (*module)->go.layout.tls_offset)
            return *module;
    }
    return NULL;
}

bool exec_session_is_go(const struct exec_session *session)
{
    return go_executable(session);
}

static void publish_go_runtime(const struct exec_session *session)
{
    const struct module *module = go_executable(session);
    struct go_runtime go = module ? module->go : (struct go_runtime){0};
    bpf_session_programs(session->setup.bpf)->shared->go = go.layout;
    struct stall_signs *signs = &bpf_session_hold_settings(session->setup.bpf)->signs;
    signs->g_preempt_stop = go.g_preempt_stop;
    signs->gc_waiting = go.gc_waiting ? go.gc_waiting + module->bias : 0;
}

static void publish_go_methods(const struct programs *programs, const struct module *module)
{
    if (module->is_executable)
        programs_forget_go_methods(programs);
    for (size_t i = 0; i < module->code.function_count; i++) {
        const struct function *function = &module->functions[i];
        if (!function->is_go || module->code.functions[i].code_class < CODE_CLASS_STANDARD_LIBRARY)
            continue;
        const struct library_call *method = go_method_named(function->name);
        if (method)
            programs_add_go_method(programs, function->start + module->bias, &method->extent);
    }
}

static void add_new_modules(struct exec_session *session)
{
    VEC(struct code_module *) added = {0};
    while (session->modules_added < session->modules.count) {
        struct module *module = session->modules.items[session->modules_added++];
        function_scanner_add_module(&session->scanner, module);
        publish_go_methods(bpf_session_programs(session->setup.bpf), module);
        vec_push(&added, &module->code);
    }
    policy_add_modules(session->policy, added.items, added.count);
    vec_for_each (code, &added)
        if ((*code)->module)
            rechecker_aim(&session->findings.rechecker, &session->scanner, (*code)->module);
    vec_free(&added);
}

bool exec_session_refresh_modules(struct exec_session *session, const mapping_vec *put_off)
{
    const struct process *process = session->setup.process;
    bool any_gone = modules_refresh(&session->modules, process, put_off);
    modules_set_debug_search(&session->modules, process, &session->setup.options->debug_folders);
    add_new_modules(session);
    vec_for_each (module, &session->modules) {
        if ((*module)->gone)
            policy_note_unloaded(session->policy, &(*module)->code);
    }
    publish_go_runtime(session);
    session->is_loading = modules_are_loading(&session->modules);
    return any_gone;
}

/* Or a server that reloads its plugins would leave a file open, and its tables, each time. */
static void free_gone_modules(struct exec_session *session)
{
    module_vec *modules = &session->modules;
    for (size_t i = modules->count; i-- > 0;) {
        struct module *module = modules->items[i];
        if (!module->gone || module->code.probed_sites)
            continue;
        findings_forget(&session->findings, module);
        keep_what_was_learned(session, module);
        policy_forget(session->policy, &module->code);
        vec_remove_if(each, modules, *each == module);
        session->modules_added--;
        module_free(module);
    }
}

/* --- Events for the policy. */

bool exec_session_has_probes(const struct exec_session *session)
{
    return policy_has_probes(session->policy);
}

/* A preloaded library that has yet to be seen may copy all the code as soon as it is there. */
static bool may_probe_now(const struct exec_session *session)
{
    return !session->setup.options->no_uprobes &&
           !(session->is_loading && process_preloads(session->setup.process));
}

static void report_headroom(struct exec_session *session, int64_t now_ns)
{
    if (now_ns < session->headroom_due_ns || session->setup.options->no_uprobes)
        return;
    session->headroom_due_ns = now_ns + HEADROOM_INTERVAL;
    policy_note_headroom(session->policy, process_memory_headroom(session->setup.process));
}

void exec_session_prime(struct exec_session *session)
{
    report_headroom(session, clock_now());
    if (!may_probe_now(session))
        return;
    running_test_follow(&session->findings.test, &session->scanner, session->policy);
    policy_prime(session->policy, clock_now());
}

int64_t exec_session_advance(struct exec_session *session, int64_t now_ns)
{
    struct bpf_session *bpf = session->setup.bpf;
    session->findings.creation_stacks.halted = false;
    free_gone_modules(session);
    report_headroom(session, now_ns);
    uprobe_sampler_report(session->uprobes, session->policy);
    near_misses_report(&bpf_session_hold_settings(bpf)->looks, &session->findings);
    vec_for_each (watch, &session->watches) {
        if (bpf_session_is_watching(bpf))
            watchpoint_sampler_report(watch, session->policy);
        else
            watchpoint_sampler_withdraw(watch, session->policy);
    }

    int64_t rates_due_ns = bpf_session_first_rates_due_ns(bpf);
    struct conditions conditions = {
        .now_ns = now_ns,
        .is_watching = bpf_session_is_watching(bpf),
        .may_probe = (!rates_due_ns || session->setup.meter->is_starting) && may_probe_now(session),
        .is_clearing = !links_ready(bpf_session_links(bpf)),
    };
    if (conditions.may_probe && !conditions.is_clearing)
        running_test_follow(&session->findings.test, &session->scanner, session->policy);
    int64_t rest_ns = policy_advance(session->policy, &conditions);
    return rates_due_ns ? CLAMP(rates_due_ns - now_ns, 0, rest_ns) : rest_ns;
}

void exec_session_add_event(struct exec_session *session, const void *event)
{
    const struct rw_sample *sample = event;
    if (sample->kind == RW_EVENT_CALL) {
        running_test_note_call(&session->findings.test, &session->modules, sample->ips[0]);
        policy_note_test(session->policy);
        return;
    }
    if (sample->kind != RW_EVENT_SAMPLE) {
        findings_add(&session->findings, event);
        return;
    }
    for (unsigned i = 0; i < MIN(sample->count, RW_SAMPLE_FRAMES); i++) {
        struct function_ref function;
        if (modules_sampled_function_at(&session->modules, sample->ips[i], &function))
            policy_note_sample(session->policy, function);
    }
}

void exec_session_withdraw(struct exec_session *session)
{
    session->findings.creation_stacks.halted = true;
    bpf_session_profile(session->setup.bpf, false);
    vec_for_each (watch, &session->watches)
        watchpoint_sampler_withdraw(watch, session->policy);
    uprobe_sampler_withdraw(session->uprobes, session->policy);
}

void exec_session_free_forks(struct exec_session *session, unsigned cores, int64_t time_ns)
{
    policy_note_forks(session->policy, cores, time_ns);
    exec_session_withdraw(session);
}
