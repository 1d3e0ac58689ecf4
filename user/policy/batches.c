#include "policy/batches.h"

#include "base/util.h"
#include "policy/tunables.h"

static const struct terms {
    enum account account; /* which pays */
    unsigned most, most_with_tracefs;
    uint32_t hit_limit;
} terms[] = {
    [PURPOSE_SURVEY] = {ACCOUNT_SURVEY, MOST_SURVEY_BATCHES, MOST_TRACEFS_SURVEY_BATCHES,
                        SURVEY_HIT_LIMIT},
    [PURPOSE_PERMIT] = {ACCOUNT_SPIN, MOST_PERMIT_BATCHES, MOST_TRACEFS_PERMIT_BATCHES,
                        PERMIT_HIT_LIMIT},
    [PURPOSE_STACK] = {ACCOUNT_SURVEY, MOST_STACK_BATCHES, MOST_TRACEFS_STACK_BATCHES, 1},
};

// NOLINTBEGIN(bugprone-macro-parentheses): `batch` is declared here
#define for_each_batch(batch, all) \
    for (struct batch *batch = (all)->batches; batch < (all)->batches + (all)->used; batch++)
// NOLINTEND(bugprone-macro-parentheses)

void batches_free(struct batches *batches)
{
    for_each_batch (batch, batches)
        vec_free(&batch->sites);
}

static bool is_open(const struct batch *batch)
{
    return batch->purpose != PURPOSE_NONE && batch->purpose != PURPOSE_CLOSING;
}

static void set_purpose(struct batches *batches, struct batch *batch, enum purpose purpose)
{
    batches->counts[batch->purpose]--;
    batches->counts[purpose]++;
    batch->purpose = purpose;
}

static void count_outcome(const struct batches *batches, enum outcome outcome)
{
    batches->queues->stats->outcomes[outcome]++;
}

static void detach(struct batches *batches, struct batch *batch, enum outcome ending)
{
    if (batch->is_leaving)
        return;
    batch->is_leaving = true;
    batch->ending = ending;
    order_issue(batches->executor, (struct order){ORDER_DETACH, .batch = batch - batches->batches});
}

/* --- Making room. */

/* NULL if all are in use. */
static struct batch *unused_batch(struct batches *batches)
{
    for (unsigned number = 0; number < batches->capacity; number++) {
        if (batches->batches[number].purpose == PURPOSE_NONE)
            return &batches->batches[number];
    }
    return NULL;
}

static unsigned most_open(const struct batches *batches, enum purpose purpose)
{
    if (batches->uses_tracefs)
        return terms[purpose].most_with_tracefs;
    return howmany(terms[purpose].most * batches->capacity, MOST_BATCHES);
}

static bool are_full(const struct batches *batches, enum purpose purpose)
{
    bool is_slow_to_clear = batches->removal_ns >= REMOVAL_TIME && batches->probes >= FEWEST_PROBES;
    return batches->counts[purpose] >= most_open(batches, purpose) ||
           (purpose == PURPOSE_SURVEY && is_slow_to_clear);
}

/* Tripwires beside code that runs are the likeliest to be hit, and stay longest. */
static bool goes_before(const struct batches *batches, const struct batch *a, const struct batch *b)
{
    if (a->is_remote != b->is_remote && !batches->uses_tracefs)
        return a->is_remote;
    return a->attached_ns < b->attached_ns;
}

static bool evict(struct batches *batches, enum purpose purpose, int64_t now_ns)
{
    struct batch *oldest = NULL;
    for_each_batch (batch, batches) {
        if (batch->purpose == purpose && (!oldest || goes_before(batches, batch, oldest)))
            oldest = batch;
    }
    if (!oldest || oldest->is_leaving ||
        (purpose == PURPOSE_SURVEY && now_ns - oldest->attached_ns < SHORTEST_STAY))
        return false;
    detach(batches, oldest, OUTCOME_batch_evicted);
    return true;
}

bool batches_make_room(struct batches *batches, enum purpose purpose, int64_t now_ns)
{
    if (!are_full(batches, purpose))
        return unused_batch(batches);
    /* tracefs is always at its limit, and takes no batch while another is being cleared away. */
    return evict(batches, purpose, now_ns) && batches->uses_tracefs;
}

/* --- Attaching. */

static void release(struct batches *batches, enum purpose purpose, struct site *site,
                    enum urgency urgency)
{
    if (purpose == PURPOSE_STACK) /* it is in no queue */
        site_change(site, SITE_LOSES_PROBE);
    else
        queues_release(batches->queues, site, urgency);
}

/* For a permit, enough for its holds, and for the hits of a partner that is probed beside it. */
static uint32_t hit_limit_of(enum purpose purpose, struct site *const *sites,
                             const struct permit *permit, size_t count)
{
    if (sites[0]->is_lasting)
        return LASTING_HIT_LIMIT;
    if (purpose != PURPOSE_PERMIT)
        return terms[purpose].hit_limit;
    uint32_t hits = permit->skip + 1 + (MAX(permit->holds, 1) - 1) * (permit->spacing + 1);
    hits += (permit->delay_ns ? CHOOSY_HITS : 0) + (permit->reader ? LEARNING_HITS : 0);
    if (count > 1)
        hits *= 2 + (sites[1]->is_lock ? 1 : site_runs_between(sites[1], sites[0]));
    return terms[purpose].hit_limit + hits;
}

/* Only some runs of a slow site may matter, and it takes a second or so to see one of those. */
static uint32_t spare_hits_of(const struct batches *batches, enum purpose purpose,
                              const struct permit *permit)
{
    if (purpose == PURPOSE_SURVEY ? batches->queues->holds.is_starting : !permit->takes_foreign)
        return 0;
    const struct meter *meter = batches->meter;
    double hits =
        meter->budget.pace * SPARE_HITS_SHARE * SPARE_HITS_TIME / (double)meter->prices.trap_ns;
    return (uint32_t)MIN(hits, MOST_SPARE_HITS);
}

static struct result order_attach(struct batches *batches, unsigned number, enum purpose purpose,
                                  struct site *const *sites, const struct permit *permits,
                                  size_t count)
{
    for (size_t i = 0; i < count; i++)
        sites[i]->probe = number * BATCH_SITES + i;
    struct order order = {
        .kind = purpose == PURPOSE_STACK ? ORDER_ATTACH_STACK : ORDER_ATTACH,
        .batch = number,
        .sites = sites,
        .permits = permits,
        .count = count,
        .hit_limit = hit_limit_of(purpose, sites, permits, count),
        .spare_hits = spare_hits_of(batches, purpose, permits),
        .time_ns = SPARE_HITS_TIME,
    };
    struct result result = order_issue(batches->executor, order);
    budget_assign(&batches->meter->budget, terms[purpose].account, result.cpu_ns);
    return result;
}

static void open_batch(struct batches *batches, struct batch *batch, enum purpose purpose,
                       struct site *const *sites, size_t count, const struct result *result)
{
    *batch = (struct batch){
        .account = terms[purpose].account,
        .attached_ns = result->began_ns,
        .reported_ns = result->began_ns,
        .deposit_ns = meter_note_attaching(batches->meter, terms[purpose].account, count),
        /* In or out, each probe locks every process that maps the file, and there may be many. */
        .removal_ns = MAX((int64_t)count * batches->meter->prices.removal_ns, result->patching_ns),
        .is_remote = site_is_remote(sites[0]),
    };
    for (size_t i = 0; i < count; i++) {
        vec_push(&batch->sites, sites[i]);
        if (purpose != PURPOSE_STACK && !sites[i]->is_lock)
            queues_note_probed(batches->queues, sites[i]);
    }
    set_purpose(batches, batch, purpose);
    batches->used = MAX(batches->used, (unsigned)(batch - batches->batches) + 1);
    batches->probes += count;
    batches->removal_ns += batch->removal_ns;
}

void batches_attach(struct batches *batches, enum purpose purpose, struct site *const *sites,
                    const struct permit *permits, size_t count)
{
    if (!count)
        return;
    struct batch *batch = unused_batch(batches);
    struct result result = {.status = RESULT_DEFERRED};
    if (batch)
        result = order_attach(batches, batch - batches->batches, purpose, sites, permits, count);

    if (result.status == RESULT_DONE) {
        count_outcome(batches, OUTCOME_batch_attached);
        open_batch(batches, batch, purpose, sites, count, &result);
        if (spare_hits_of(batches, purpose, permits))
            batch->spare_until_ns = result.began_ns + SPARE_HITS_TIME;
    } else if (result.status == RESULT_DEFERRED) {
        count_outcome(batches, OUTCOME_batch_deferred);
        for (size_t i = 0; i < count; i++)
            release(batches, purpose, sites[i], URGENCY_USUAL);
    } else if (count == 1) {
        count_outcome(batches, OUTCOME_batch_refused);
        queues_retire(batches->queues, sites[0], OUTCOME_site_refused);
        release(batches, purpose, sites[0], URGENCY_USUAL);
    } else {
        /* One site that is refused fails the whole batch: halve until it is alone. */
        count_outcome(batches, OUTCOME_batch_refused);
        size_t half = count / 2;
        batches_attach(batches, purpose, sites, permits, half);
        batches_attach(batches, purpose, sites + half, permits + half, count - half);
    }
}

/* --- Standing, and going. */

static void pay_for_standing(struct batches *batches, struct batch *batch,
                             const struct batch_report *report)
{
    int64_t cost_ns = (report->hits - batch->hits) * batches->meter->prices.trap_ns +
                      meter_note_mappings(batches->meter, batch->sites.count * report->file_opens);
    batch->hits = report->hits;
    batch->recent_cost_ns += cost_ns;
    budget_assign(&batches->meter->budget, batch->account, cost_ns);
}

static void note_sites(struct batches *batches, struct batch *batch,
                       const struct batch_report *report)
{
    int64_t until_ns = report->passed_ns ?: report->time_ns;
    for (size_t i = 0; i < batch->sites.count; i++) {
        struct site *site = batch->sites.items[i];
        int64_t from_ns = site->history ? batch->reported_ns : batch->attached_ns;
        queues_note_report(batches->queues, site, &report->sites[i], MAX(until_ns - from_ns, 0));
    }
    batch->reported_ns = report->time_ns;
}

static enum urgency urgency_after_hits(const struct batch *batch, int64_t passed_ns)
{
    bool was_brief = passed_ns && passed_ns - batch->attached_ns < TELLING_STAY;
    bool has_expired =
        batch->hits >= MOST_STANDING_HITS && passed_ns > batch->spare_until_ns + REVIEW_INTERVAL;
    return was_brief || has_expired ? URGENCY_PROMPT : URGENCY_RARE;
}

static void close_batch(struct batches *batches, struct batch *batch, int64_t passed_ns)
{
    if (!batch->is_leaving)
        batch->ending = passed_ns ? OUTCOME_batch_hot : OUTCOME_batch_withdrawn;
    count_outcome(batches, batch->ending);
    enum urgency urgency = URGENCY_USUAL;
    if (batch->ending == OUTCOME_batch_hot ||
        (batch->ending == OUTCOME_batch_too_dear && batch->hits))
        urgency = batches->queues->holds.is_starting ? URGENCY_PROMPT
                                                     : urgency_after_hits(batch, passed_ns);
    vec_for_each (site, &batch->sites)
        release(batches, batch->purpose, *site, urgency);

    meter_note_closing(batches->meter, batch->sites.count, batch->deposit_ns);
    batches->probes -= batch->sites.count;
    batches->removal_ns -= batch->removal_ns;
    vec_free(&batch->sites);
    set_purpose(batches, batch, PURPOSE_CLOSING);
}

void batches_note_report(struct batches *batches, unsigned number,
                         const struct batch_report *report)
{
    struct batch *batch = &batches->batches[number];
    pay_for_standing(batches, batch, report);
    if (batch->purpose == PURPOSE_STACK && batch->hits && !batch->sites.items[0]->is_lasting)
        detach(batches, batch, OUTCOME_batch_done);
    else if (batch->purpose != PURPOSE_STACK && report->sites)
        note_sites(batches, batch, report);

    if (is_open(batch) && report->state != BATCH_OPEN)
        close_batch(batches, batch, report->passed_ns);
    if (report->state == BATCH_GONE)
        set_purpose(batches, batch, PURPOSE_NONE);
}

static int64_t recent_cost_ns(const struct batch *batch)
{
    return is_open(batch) && !batch->is_leaving ? batch->recent_cost_ns : 0;
}

/* Many batches that each keep within their hit limit could still cost too much together. */
static void detach_dearest(struct batches *batches, int64_t now_ns)
{
    int64_t elapsed_ns = now_ns - batches->reviewed_ns;
    double affordable_ns = batches->meter->budget.pace * STANDING_PROBES_SHARE * (double)elapsed_ns;
    for (;;) {
        struct batch *dearest = NULL;
        int64_t cost_ns = 0;
        for_each_batch (batch, batches) {
            if (now_ns < batch->spare_until_ns)
                continue;
            cost_ns += recent_cost_ns(batch);
            if (!dearest || recent_cost_ns(batch) > recent_cost_ns(dearest))
                dearest = batch;
        }
        if (!dearest || (double)cost_ns <= affordable_ns)
            return;
        detach(batches, dearest, OUTCOME_batch_too_dear);
    }
}

void batches_review(struct batches *batches, int64_t now_ns)
{
    /* Halving can pass the limit, and tracefs would then never be ready for another batch. */
    if (batches->counts[PURPOSE_SURVEY] > most_open(batches, PURPOSE_SURVEY))
        evict(batches, PURPOSE_SURVEY, now_ns);
    if (now_ns - batches->reviewed_ns < REVIEW_INTERVAL)
        return;

    detach_dearest(batches, now_ns);
    for_each_batch (batch, batches) {
        if (recent_cost_ns(batch) && batch->purpose != PURPOSE_STACK &&
            batch->hits < MOST_STANDING_HITS)
            order_issue(batches->executor,
                        (struct order){ORDER_RAISE_LIMIT, .batch = batch - batches->batches,
                                       .hit_limit = batch->hits + terms[batch->purpose].hit_limit});
        batch->recent_cost_ns = 0;
    }
    batches->reviewed_ns = now_ns;
}

void batches_charge_stall(struct batches *batches, int64_t stall_ns)
{
    const unsigned *counts = batches->counts;
    unsigned open = counts[PURPOSE_SURVEY] + counts[PURPOSE_PERMIT] + counts[PURPOSE_STACK];
    int64_t own_ns = MIN(stall_ns, LONGEST_OWN_STALL);
    for_each_batch (batch, batches) {
        if (is_open(batch))
            budget_charge(&batches->meter->budget, batch->account, own_ns / open);
    }
    budget_charge_all(&batches->meter->budget, stall_ns - own_ns);
    batches->queues->stats->cost_stalls_ns += stall_ns;
}

bool batches_have_lock(const struct batches *batches, const struct site *site)
{
    return (*vec_last(&batches->batches[site->probe / BATCH_SITES].sites))->is_lock;
}

void batches_detach_site(struct batches *batches, const struct site *site)
{
    detach(batches, &batches->batches[site->probe / BATCH_SITES], OUTCOME_batch_withdrawn);
}

void batches_detach_module(struct batches *batches, const struct code_module *module)
{
    for_each_batch (batch, batches) {
        if (is_open(batch) && batch->sites.items[0]->module == module)
            detach(batches, batch, OUTCOME_batch_withdrawn);
    }
}
