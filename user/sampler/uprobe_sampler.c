#include "sampler/uprobe_sampler.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "base/clock.h"
#include "base/util.h"
#include "program/hazards.h"
#include "sampler/open_counter.h"
#include "sampler/site_record.h"

_Static_assert(MOST_BATCHES == RW_BATCHES && BATCH_SITES == RW_BATCH_SITES, "they number probes");

#define LASTING_SHORTAGE (5 * SECOND)

struct attached_batch {
    bool exists;    /* as far as the policy knows */
    site_vec sites; /* until they have been reported for the last time */
    const struct module *module;
    uint32_t hits;
};

struct uprobe_sampler {
    const struct programs *programs;
    struct links *links;
    const struct process *process;
    const module_vec *modules;
    struct sharing *sharing;
    int open_counter;
    struct attached_batch batches[RW_BATCHES];
    unsigned used;          /* none from here on has ever been */
    int64_t short_since_ns; /* every batch has been deferred; or 0 */
    bool has_told_of_shortage;
};

struct uprobe_sampler *uprobe_sampler_create(struct bpf_session *bpf, const struct process *process,
                                             const module_vec *modules, struct sharing *sharing)
{
    struct uprobe_sampler *sampler = xcalloc(1, sizeof(*sampler));
    sampler->programs = bpf_session_programs(bpf);
    sampler->links = bpf_session_links(bpf);
    sampler->process = process;
    sampler->modules = modules;
    sampler->sharing = sharing;
    sampler->open_counter = open_counter_create();
    return sampler;
}

void uprobe_sampler_destroy(struct uprobe_sampler *sampler)
{
    cleanup_close(&sampler->open_counter);
    free(sampler);
}

static struct rw_hit_limit *hit_limit_of(const struct uprobe_sampler *sampler, unsigned batch)
{
    return &sampler->programs->shared->hit_limits[batch];
}

static struct rw_site *record_of(const struct uprobe_sampler *sampler, const struct site *site)
{
    return &sampler->programs->sites[site->probe];
}

static struct rw_handover *handover_of(const struct uprobe_sampler *sampler, unsigned batch)
{
    return &sampler->programs->shared->handovers[batch];
}

static void give_permit(const struct uprobe_sampler *sampler, const struct site *site,
                        const struct permit *permit)
{
    if (permit->reader) {
        const struct store *load = permit->reader->store;
        struct rw_handover *handover = handover_of(sampler, site->probe / RW_BATCH_SITES);
        handover->reader_ip = store_address(load);
        handover->reader_end = store_address(load) + load->resume_offset;
    }
    site_record_permit(record_of(sampler, site), permit);
}

static void grant_hits(struct rw_hit_limit *hit_limit, const struct order *order)
{
    hit_limit->granted_ns = clock_now();
    hit_limit->spare_ns = order->spare_hits ? order->time_ns : 0;
    hit_limit->spare_gap_ns = order->time_ns / MAX(order->spare_hits, 1);
    hit_limit_grant(hit_limit, order->hit_limit);
}

static struct link_result attach_link(struct uprobe_sampler *sampler, const struct order *order)
{
    struct module *module = order->sites[0]->store->module;
    uint64_t file_offsets[RW_BATCH_SITES], cookies[RW_BATCH_SITES], addresses[RW_BATCH_SITES];
    /* Probes are placed by pid, which may be another's if the target has gone. */
    if (process_has_ended(sampler->process))
        return (struct link_result){.failure = ESRCH};

    *handover_of(sampler, order->batch) = (struct rw_handover){0};
    for (size_t i = 0; i < order->count; i++) {
        const struct site *site = order->sites[i];
        const struct store *store = site->store;
        if (!image_offset_of(module->image, store->address - store->lead, &file_offsets[i]) ||
            store_is_patched(sampler->process, store))
            return (struct link_result){.failure = EINVAL};
        cookies[i] = site->probe;
        addresses[i] = store_probe_address(store);
        struct rw_site *record = record_of(sampler, site);
        site_record_init(record, site);
        give_permit(sampler, site, &order->permits[i]);
        record->wants_stack = order->kind == ORDER_ATTACH_STACK;
    }
    grant_hits(hit_limit_of(sampler, order->batch), order);
    open_counter_watch(sampler->open_counter, module);
    struct uprobe_link_request request = {
        .program = sampler->programs->on_store,
        .file = image_fd(module->image),
        .pid = process_pid(sampler->process),
        .file_offsets = file_offsets,
        .cookies = cookies,
        .count = order->count,
        .addresses = addresses,
    };
    return links_attach(sampler->links, order->batch, &request);
}

/* The policy tries again for as long as it takes, and meanwhile the run only looks quiet. */
static void note_shortage(struct uprobe_sampler *sampler, int failure)
{
    int64_t now_ns = clock_now();
    sampler->short_since_ns = sampler->short_since_ns ?: now_ns;
    if (sampler->has_told_of_shortage || now_ns - sampler->short_since_ns < LASTING_SHORTAGE)
        return;
    sampler->has_told_of_shortage = true;
    fprintf(stderr,
            "racewatch: cannot place probes: %s; little is sampled until there is room under its "
            "limits on threads, memory and open files\n",
            strerror(failure));
}

static struct result attach(struct uprobe_sampler *sampler, const struct order *order)
{
    struct link_result link = attach_link(sampler, order);
    struct result result = {.cpu_ns = link.cpu_ns, .patching_ns = link.cpu_ns};
    if (link.failure) {
        bool is_shortage =
            link.failure == ENOMEM || link.failure == EMFILE || link.failure == EAGAIN;
        result.status = is_shortage || link.failure == ESRCH ? RESULT_DEFERRED : RESULT_REFUSED;
        if (is_shortage)
            note_shortage(sampler, link.failure);
        return result;
    }
    sampler->short_since_ns = 0;
    struct attached_batch *batch = &sampler->batches[order->batch];
    *batch = (struct attached_batch){.exists = true, .module = order->sites[0]->store->module};
    for (size_t i = 0; i < order->count; i++)
        vec_push(&batch->sites, order->sites[i]);
    sampler->used = MAX(sampler->used, order->batch + 1);
    return result;
}

static void raise_limit(struct rw_hit_limit *hit_limit, uint32_t hits)
{
    uint32_t limit = SHARED_LOAD(hit_limit->limit);
    if (limit)
        __sync_bool_compare_and_swap(&hit_limit->limit, limit, hits);
}

struct result uprobe_sampler_execute(struct uprobe_sampler *sampler, const struct order *order)
{
    if (order->kind == ORDER_PERMIT)
        give_permit(sampler, order->sites[0], order->permits);
    else if (order->kind == ORDER_RAISE_LIMIT)
        raise_limit(hit_limit_of(sampler, order->batch), order->hit_limit);
    else if (order->kind == ORDER_DETACH)
        links_close(sampler->links, order->batch);
    else
        return attach(sampler, order);
    return (struct result){0};
}

static void report_batch(struct uprobe_sampler *sampler, struct policy *policy, unsigned number,
                         int64_t now_ns)
{
    static const enum batch_state states[] = {
        [LINK_NONE] = BATCH_GONE, [LINK_OPEN] = BATCH_OPEN, [LINK_CLOSING] = BATCH_CLOSING};
    struct attached_batch *batch = &sampler->batches[number];
    const struct rw_hit_limit *hit_limit = hit_limit_of(sampler, number);
    struct batch_report report = {.state = states[links_state(sampler->links, number)]};
    report.hits = SHARED_LOAD(hit_limit->hits);
    report.passed_ns = (int64_t)SHARED_LOAD(hit_limit->passed_ns);
    report.time_ns = now_ns;
    report.file_opens = batch->sites.count ? batch->module->opens : 0;
    bool has_news = report.hits != batch->hits || report.state != BATCH_OPEN;
    if (!has_news && !report.file_opens)
        return;

    struct site_report sites[RW_BATCH_SITES];
    report.sites = has_news ? sites : NULL;
    for (size_t i = 0; report.sites && i < batch->sites.count; i++) {
        struct rw_site *record = record_of(sampler, batch->sites.items[i]);
        if (report.state != BATCH_OPEN)
            SHARED_STORE(record->holds_left, 0);
        sites[i] = site_record_take(record, batch->sites.items[i], sampler->sharing);
    }
    batch->hits = report.hits;
    batch->exists = report.state != BATCH_GONE;
    if (report.state != BATCH_OPEN)
        vec_free(&batch->sites);
    policy_note_batch(policy, number, &report);
}

void uprobe_sampler_report(struct uprobe_sampler *sampler, struct policy *policy)
{
    int64_t now_ns = clock_now();
    if (sampler->used)
        open_counter_count(sampler->open_counter, sampler->modules);
    for (unsigned number = 0; number < sampler->used; number++) {
        if (sampler->batches[number].exists)
            report_batch(sampler, policy, number, now_ns);
    }
}

void uprobe_sampler_withdraw(struct uprobe_sampler *sampler, struct policy *policy)
{
    links_close_all(sampler->links);
    links_settle(sampler->links);
    uprobe_sampler_report(sampler, policy);
}
