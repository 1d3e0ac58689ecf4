#include "analysis/running_test.h"

#include "base/clock.h"
#include "program/go_packages.h"
#include "program/sites.h"
#include "runtime/code.h"

/* Its other calls through a register are the deferred ones, which come later. */
static void find_call(struct running_test *test, struct function_scanner *scanner,
                      struct module *module, const struct function *runner)
{
    uint32_t number = runner - module->functions;
    function_scan(scanner, module, number);
    struct listing code = code_of(module->image, runner);
    listing_for_each (step, &code) {
        uint8_t callee = instruction_called_register(&step);
        if (callee == RW_ZERO)
            continue;
        if (!step.probeable || !module->entries[number].is_safe)
            return;
        test->call = (struct store){
            .address = step.address,
            .module = module,
            .function = number,
            .extent = extent_at_register(callee, 0),
            .reports_callee = true,
        };
        test->site = site_of_call(&test->call);
        return;
    }
}

void running_test_follow(struct running_test *test, struct function_scanner *scanner,
                         struct policy *policy)
{
    for (size_t i = 0; !test->has_looked && i < scanner->modules->count; i++) {
        struct module *module = scanner->modules->items[i];
        const struct function *runner = go_test_runner(module);
        if (runner && scanner->may_probe_calls)
            find_call(test, scanner, module, runner);
        test->has_looked = module->is_executable;
    }
    if (!test->site.store || test->site.state != SITE_QUEUED)
        return;
    test->name = NULL; /* others may have begun meanwhile */
    policy_request_stack(policy, &test->site, clock_now());
}

void running_test_note_call(struct running_test *test, const module_vec *modules, uint64_t callee)
{
    const struct function *function = module_function_at(modules_at(modules, callee), callee);
    test->name = (function ? go_test_named_in(function->name) : NULL) ?: test->name;
}
