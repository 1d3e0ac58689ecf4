#include "sampler/findings.h"

#include "detect/ledger.h"
#include "sampler/stacks.h"
#include "sampler/witness.h"

static const module_vec *modules_of(const struct findings *findings)
{
    return findings->batches->plan->catalog.modules;
}

/* The return address of the call that started the goroutine; 0 if no more is needed of it. */
static uint64_t unsampled_creation(const struct access *access)
{
    return access->created_at.count && !access->created_at_sampled
               ? access->created_at.items[0].address
               : 0;
}

static uint64_t return_address_of(const struct store *call)
{
    return store_address(call) + call->resume_offset;
}

/* Go keeps only the `go` statement itself, so its callers are taken from the next time it runs. */
static void probe_go_statement(struct findings *findings, uint64_t return_address)
{
    vec_for_each (probed, &findings->go_statements) {
        if ((*probed)->site && return_address_of(*probed) == return_address)
            return;
    }
    struct module *module = modules_at(modules_of(findings), return_address);
    const struct function *function = module_function_at(module, return_address);
    struct inventory *inventory = &findings->batches->plan->catalog.inventory;
    if (findings->halted || !function || !module->may_probe || !inventory->may_probe_calls ||
        !inventory_take(inventory, module, function - module->functions)->is_safe)
        return;
    const uint8_t *code = image_bytes(module->image, function->start, function->size);
    struct instruction call;
    if (!code || !decode_ending_at(code, function->start, return_address - module->bias, &call) ||
        call.flow != FLOW_CALL || !call.probeable ||
        !batches_make_room(findings->batches, PURPOSE_STACK))
        return;

    struct store *statement = xcalloc(1, sizeof(*statement));
    *statement = (struct store){
        .address = call.address,
        .module = module,
        .extent = extent_at_register(RW_ZERO, 0), /* empty, so that it meets no hold */
        .resume_offset = call.length,
        .was_probed = true, /* it is no store, and is not to be counted as one */
    };
    vec_push(&findings->go_statements, statement);
    batches_attach(findings->batches, PURPOSE_STACK, &statement, 1);
}

static bool complete_creation(const struct findings *findings, struct access *access,
                              const struct rw_snapshot *snapshot, uint64_t return_address)
{
    if (unsampled_creation(access) != return_address)
        return false;
    frame_vec sampled = {0};
    stack_unwind(modules_of(findings), snapshot, snapshot->registers[RW_IP], &sampled);
    for (size_t i = access->created_at.count; i < sampled.count; i++)
        vec_push(&access->created_at, sampled.items[i]);
    vec_free(&sampled);
    access->created_at_sampled = true;
    return true;
}

static void add_creation_stack(struct findings *findings, const struct rw_snapshot *snapshot)
{
    uint64_t return_address = 0;
    vec_for_each (statement, &findings->go_statements) {
        if (store_address(*statement) == snapshot->registers[RW_IP])
            return_address = return_address_of(*statement);
    }
    vec_for_each (race, &findings->run->races) {
        bool amended = false;
        for (int side = 0; side < 2 && return_address; side++)
            amended |= complete_creation(findings, &race->accesses[side], snapshot, return_address);
        if (amended)
            findings->listener(findings->listener_context, race, RACE_AMENDED);
    }
}

static void follow_up(struct findings *findings, const struct race *race)
{
    findings->listener(findings->listener_context, race, RACE_FOUND);
    for (int side = 0; side < 2 && race->verdict == VERDICT_CONFIRMED; side++)
        probe_go_statement(findings, unsampled_creation(&race->accesses[side]));
}

static void mark_known(struct findings *findings, const struct rw_snapshot *holder)
{
    struct store *store = catalog_store_at(&findings->batches->plan->catalog,
                                           holder->registers[RW_IP], holder->position == RW_AFTER);
    if (store && store->running)
        store->running->in_known_race = true;
}

static void add_overlap(void *context, const struct rw_snapshot *holder,
                        const struct rw_snapshot *partner)
{
    struct findings *findings = context;
    struct stats *stats = &findings->run->stats;
    struct overlap overlap = {
        .time_ns = (int64_t)stats->elapsed_ns,
        .held_ns = (int64_t)partner->held_ns,
    };
    struct evidence evidence[2];
    witness(modules_of(findings), findings->process, partner, &overlap.accesses[0], &evidence[0]);
    witness(modules_of(findings), findings->process, holder, &overlap.accesses[1], &evidence[1]);
    evidence[0].may_be_first = partner->armed_first;
    evidence[1].may_be_first = partner->holder_past;
    overlap.judgement = judge(&evidence[0], &evidence[1]);

    stats->overlaps++;
    if (overlap.judgement.dropped) {
        stats->dropped[overlap.judgement.cause]++;
        access_free(&overlap.accesses[0]);
        access_free(&overlap.accesses[1]);
        return;
    }
    if (overlap.judgement.verdict == VERDICT_CONFIRMED)
        mark_known(findings, holder);
    bool is_news;
    const struct race *race = ledger_add(&findings->run->races, &overlap, &is_news);
    if (is_news)
        follow_up(findings, race);
}

void findings_add(struct findings *findings, const struct rw_snapshot *snapshot)
{
    findings->correlator.on_overlap = add_overlap;
    findings->correlator.context = findings;
    if (snapshot->kind == RW_EVENT_STACK)
        add_creation_stack(findings, snapshot);
    else
        correlator_add(&findings->correlator, snapshot);
}

void findings_free(struct findings *findings)
{
    correlator_free(&findings->correlator);
    vec_for_each (statement, &findings->go_statements)
        free(*statement);
    vec_free(&findings->go_statements);
}
