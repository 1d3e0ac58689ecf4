#include "program/focus.h"

#include "program/selection.h"

static bool has_store_matching(struct function_scanner *scanner, const char *pattern,
                               struct module *module, uint32_t number)
{
    function_scan(scanner, module, number);
    const struct code_function *function = &module->code.functions[number];
    for (uint32_t i = 0; i < function->site_count; i++) {
        if (selection_names_address(pattern, module, function->sites[i].store->address))
            return true;
    }
    return false;
}

/* Only if no function matches by itself is all the code scanned, for what is inlined into it. */
static bool find_matches(struct function_scanner *scanner, const char *pattern, bool inlined,
                         function_ref_vec *found)
{
    bool any = false;
    vec_for_each (each, scanner->modules) {
        struct module *module = *each;
        for (uint32_t number = 0; !module->gone && number < module->code.function_count; number++) {
            if (module->code.functions[number].code_class == CODE_CLASS_RUNTIME ||
                (!inlined &&
                 !selection_names_function(pattern, module, &module->functions[number])))
                continue;
            if ((any && !inlined) || has_store_matching(scanner, pattern, module, number)) {
                vec_push(found, (struct function_ref){&module->code, number});
                any = true;
            }
        }
    }
    return any;
}

struct error *focus_find(struct function_scanner *scanner, function_ref_vec *found)
{
    const struct sampler_options *options = scanner->options;
    vec_for_each (pattern, &options->focus) {
        bool may_miss =
            options->is_one_of_many && (found->count || pattern != vec_last(&options->focus));
        if (!find_matches(scanner, *pattern, false, found) &&
            !find_matches(scanner, *pattern, true, found) && !may_miss)
            return selection_no_match("--focus", *pattern, scanner->modules);
    }
    vec_for_each (pattern, &options->exclude) {
        if (!options->is_one_of_many && !selection_names_any_code(*pattern, scanner->modules))
            return selection_no_match("--exclude", *pattern, scanner->modules);
    }
    return NULL;
}
