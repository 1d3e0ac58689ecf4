#include "analysis/creation_stacks.h"

#include "analysis/stacks.h"

void creation_stacks_recall(const struct creation_stacks *creation_stacks,
                            const struct rw_snapshot *snapshot, struct access *access)
{
    if (access->goroutine || access->created_at.count)
        return;
    const struct thread_start *start = thread_starts_find(creation_stacks->thread_starts, snapshot);
    if (start)
        stack_unwind_thread_start(creation_stacks->batches->plan->catalog.modules, start,
                                  &access->created_at);
}

/* The return address of the call that started the goroutine; 0 if no more is needed of it. */
static uint64_t unsampled_creation(const struct access *access)
{
    return access->goroutine && access->created_at.count && !access->created_at_sampled
               ? access->created_at.items[0].address
               : 0;
}

static uint64_t return_address_of(const struct store *call)
{
    return store_address(call) + call->resume_offset;
}

static void probe_go_statement(struct creation_stacks *creation_stacks, uint64_t return_address)
{
    vec_for_each (probed, &creation_stacks->go_statements) {
        if ((*probed)->site && return_address_of(*probed) == return_address)
            return;
    }
    struct catalog *catalog = &creation_stacks->batches->plan->catalog;
    struct module *module = modules_at(catalog->modules, return_address);
    const struct function *function = module_function_at(module, return_address);
    if (!function || !module->may_probe || !catalog->scanner.may_probe_calls ||
        !function_scan(&catalog->scanner, module, function - module->functions)->is_safe)
        return;
    struct instruction call;
    if (!module_call_before(module, return_address, &call) || !call.probeable ||
        !batches_make_room(creation_stacks->batches, PURPOSE_STACK))
        return;

    struct store *statement = xcalloc(1, sizeof(*statement));
    *statement = (struct store){
        .address = call.address,
        .module = module,
        .function = function - module->functions,
        .extent = extent_at_register(RW_ZERO, 0), /* empty, so that it meets no hold */
        .resume_offset = call.length,
        .was_probed = true, /* it is no store, and is not to be counted as one */
    };
    vec_push(&creation_stacks->go_statements, statement);
    batches_attach(creation_stacks->batches, PURPOSE_STACK, &statement, 1);
}

void creation_stacks_request(struct creation_stacks *creation_stacks, const struct race *race)
{
    if (creation_stacks->halted || race->verdict != VERDICT_CONFIRMED)
        return;
    for (int side = 0; side < 2; side++)
        probe_go_statement(creation_stacks, unsampled_creation(&race->accesses[side]));
}

static void complete(const struct creation_stacks *creation_stacks,
                     const struct rw_snapshot *snapshot, struct access *access)
{
    frame_vec sampled = {0};
    stack_unwind(creation_stacks->batches->plan->catalog.modules, snapshot,
                 snapshot->registers[RW_IP], &sampled);
    for (size_t i = access->created_at.count; i < sampled.count; i++)
        vec_push(&access->created_at, sampled.items[i]);
    vec_free(&sampled);
    access->created_at_sampled = true;
}

bool creation_stacks_amend(const struct creation_stacks *creation_stacks,
                           const struct rw_snapshot *snapshot, struct race *race)
{
    bool amended = false;
    vec_for_each (statement, &creation_stacks->go_statements) {
        for (int side = 0; side < 2; side++) {
            if (store_address(*statement) == snapshot->registers[RW_IP] &&
                return_address_of(*statement) == unsampled_creation(&race->accesses[side])) {
                complete(creation_stacks, snapshot, &race->accesses[side]);
                amended = true;
            }
        }
    }
    return amended;
}

void creation_stacks_forget(struct creation_stacks *creation_stacks, const struct module *module)
{
    store_vec *statements = &creation_stacks->go_statements;
    for (size_t i = statements->count; i-- > 0;) {
        if (statements->items[i]->module != module)
            continue;
        free(statements->items[i]);
        vec_swap_remove(statements, i);
    }
}

void creation_stacks_free(struct creation_stacks *creation_stacks)
{
    vec_for_each (statement, &creation_stacks->go_statements)
        free(*statement);
    vec_free(&creation_stacks->go_statements);
}
