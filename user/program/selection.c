#include "program/selection.h"

#include "base/pattern.h"
#include "runtime/code.h"
#include "symbols/names.h"

static bool matches_frames(const char *pattern, const frame_vec *frames)
{
    vec_for_each (frame, frames) {
        if (pattern_matches(pattern, frame->function) || pattern_matches(pattern, frame->file) ||
            pattern_matches(pattern, frame->module))
            return true;
    }
    return false;
}

static bool any_matches(const pattern_vec *patterns, const frame_vec *frames)
{
    vec_for_each (pattern, patterns) {
        if (matches_frames(*pattern, frames))
            return true;
    }
    return false;
}

bool selection_admits(const struct sampler_options *options, const struct module *module,
                      uint64_t address)
{
    if (!options->focus.count && !options->exclude.count)
        return true;
    frame_vec frames = {0};
    image_symbolize(module->image, address, false, &frames);
    bool admitted = (!options->focus.count || any_matches(&options->focus, &frames)) &&
                    !any_matches(&options->exclude, &frames);
    vec_free(&frames);
    return admitted;
}

bool selection_names_address(const char *pattern, const struct module *module, uint64_t address)
{
    frame_vec frames = {0};
    image_symbolize(module->image, address, false, &frames);
    bool matches = matches_frames(pattern, &frames);
    vec_free(&frames);
    return matches;
}

bool selection_names_function(const char *pattern, const struct module *module,
                              const struct function *function)
{
    return pattern_matches(pattern, function->name) ||
           selection_names_address(pattern, module, function->start);
}

static bool names_inlined_store(const char *pattern, const struct module *module,
                                const struct function *function)
{
    struct listing code = code_of(module->image, function);
    listing_for_each (step, &code) {
        if (step.probeable && selection_names_address(pattern, module, step.address))
            return true;
    }
    return false;
}

static bool any_function(bool (*names)(const char *, const struct module *,
                                       const struct function *),
                         const char *pattern, const module_vec *modules)
{
    vec_for_each (module, modules) {
        for (size_t i = 0; i < (*module)->function_count; i++) {
            if (names(pattern, *module, &(*module)->functions[i]))
                return true;
        }
    }
    return false;
}

bool selection_names_any_code(const char *pattern, const module_vec *modules)
{
    return any_function(selection_names_function, pattern, modules) ||
           any_function(names_inlined_store, pattern, modules);
}

struct error *selection_no_match(const char *flag, const char *pattern, const module_vec *modules)
{
    if (selection_names_any_code(pattern, modules))
        return error_new("%s '%s' matches code, but no store that can be sampled; name the "
                         "function that writes, or give a wider pattern",
                         flag, pattern);

    struct suggestions suggestions = {.wanted = pattern};
    vec_for_each (each, modules) {
        const struct module *module = *each;
        for (size_t i = 0; i < module->code.function_count; i++) {
            const struct function *function = &module->functions[i];
            if (module->code.functions[i].code_class == CODE_CLASS_RUNTIME)
                continue;
            suggestions_offer(&suggestions, readable_name(function->name));
            suggestions_offer(&suggestions, image_function_file(module->image, function));
        }
        suggestions_offer(&suggestions, module->code.function_count ? module->mapping.path : NULL);
    }
    AUTO_FREE char *near = suggestions_text(&suggestions);
    return error_new("%s '%s' matches no function, file or module of the target%s", flag, pattern,
                     near);
}
