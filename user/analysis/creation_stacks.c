#include "analysis/creation_stacks.h"

#include "analysis/stacks.h"
#include "base/clock.h"
#include "program/sites.h"

/* The call that starts a goroutine. It is probed as a store of nothing, which meets no hold. */
struct go_statement {
    struct store call;
    struct site site;
};

void creation_stacks_recall(const struct creation_stacks *creation_stacks,
                            const struct rw_snapshot *snapshot, struct access *access)
{
    if (access->goroutine || access->created_at.count)
        return;
    const struct thread_start *start = thread_starts_find(creation_stacks->thread_starts, snapshot);
    if (start)
        stack_unwind_thread_start(creation_stacks->scanner->modules, start, &access->created_at);
}

/* The return address of the call that started the goroutine; 0 if no more is needed of it. */
static uint64_t unsampled_creation(const struct access *access)
{
    return access->goroutine && access->created_at.count && !access->created_at_sampled
               ? access->created_at.items[0].address
               : 0;
}

static uint64_t return_address_of(const struct go_statement *statement)
{
    return store_address(&statement->call) + statement->call.resume_offset;
}

/* NULL if it cannot be probed. */
static struct go_statement *go_statement_before(struct creation_stacks *creation_stacks,
                                                uint64_t return_address)
{
    vec_for_each (known, &creation_stacks->go_statements) {
        if (return_address_of(*known) == return_address && !(*known)->call.module->gone)
            return *known;
    }
    struct function_scanner *scanner = creation_stacks->scanner;
    struct function_ref function;
    if (!scanner->may_probe_calls ||
        !modules_sampled_function_at(scanner->modules, return_address, &function))
        return NULL;
    struct module *module = function.module->module;
    function_scan(scanner, module, function.number);
    struct instruction call;
    if (!module->entries[function.number].is_safe ||
        !module_call_before(module, return_address, &call) || !call.probeable)
        return NULL;

    struct go_statement *statement = xcalloc(1, sizeof(*statement));
    statement->call = (struct store){
        .address = call.address,
        .module = module,
        .function = function.number,
        .extent = extent_at_register(RW_ZERO, 0),
        .resume_offset = call.length,
    };
    statement->site = site_of_call(&statement->call);
    vec_push(&creation_stacks->go_statements, statement);
    return statement;
}

void creation_stacks_request(struct creation_stacks *creation_stacks, const struct race *race)
{
    if (creation_stacks->halted || race->verdict != VERDICT_CONFIRMED)
        return;
    for (int side = 0; side < 2; side++) {
        struct go_statement *statement =
            go_statement_before(creation_stacks, unsampled_creation(&race->accesses[side]));
        if (statement)
            policy_request_stack(creation_stacks->policy, &statement->site, clock_now());
    }
}

static void complete(const struct creation_stacks *creation_stacks,
                     const struct rw_snapshot *snapshot, struct access *access)
{
    frame_vec sampled = {0};
    stack_unwind(creation_stacks->scanner->modules, snapshot, snapshot->registers[RW_IP], &sampled);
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
            if (store_address(&(*statement)->call) == snapshot->registers[RW_IP] &&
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
    typeof(creation_stacks->go_statements) *statements = &creation_stacks->go_statements;
    for (size_t i = statements->count; i-- > 0;) {
        if (statements->items[i]->call.module != module)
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
