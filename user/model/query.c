#include "model/query.h"

#include "base/util.h"

const char *sort_key_name(enum sort_key key)
{
    static const char *const names[SORT_KEY_COUNT] = {
        [SORT_COUNT] = "count",   [SORT_VERDICT] = "verdict",
        [SORT_KIND] = "kind",     [SORT_VARIABLE] = "variable",
        [SORT_SYMBOL] = "symbol", [SORT_MODULE] = "module",
        [SORT_ID] = "id",         [SORT_FIRST] = "first",
        [SORT_LAST] = "last",     [SORT_PROCESSES] = "processes",
    };
    return names[key];
}

/* Returns how many were dropped. */
static size_t keep_findings(struct digest *digest, bool (*keeps)(const struct finding *, void *),
                            void *context)
{
    size_t kept = 0, before = digest->findings.count;
    vec_for_each (finding, &digest->findings) {
        if (keeps(finding, context))
            digest->findings.items[kept++] = *finding;
        else
            finding_free(finding);
    }
    digest->findings.count = kept;
    digest_findings_moved(digest);
    return before - kept;
}

struct subtraction {
    struct digest *digest, *baseline;
};

static bool is_new(const struct finding *finding, void *context)
{
    const struct subtraction *subtraction = context;
    const struct origin *origin = &subtraction->digest->origins.items[finding->origin];
    return !digest_find_same(subtraction->baseline, &finding->race, origin->info.executable);
}

void digest_subtract(struct digest *digest, struct digest *baseline)
{
    digest->left_out.known +=
        keep_findings(digest, is_new, &(struct subtraction){digest, baseline});
}

static bool is_in_name(const struct wanted_symbol *symbol, const char *name)
{
    return name && strstr(name, symbol->text);
}

static bool is_in_frame(const struct wanted_symbol *symbol, const struct frame *frame)
{
    return is_in_name(symbol, frame->function) || selects_frame(&symbol->selector, frame);
}

static bool is_in_access(const struct wanted_symbol *symbol, const struct access *access)
{
    bool found =
        is_in_name(symbol, access->variable) || selects_global(&symbol->selector, &access->global);
    vec_for_each (frame, &access->stack)
        found |= is_in_frame(symbol, frame);
    return found;
}

static bool is_in_race(const struct wanted_symbol *symbol, const struct race *race)
{
    bool found = selects_race(&symbol->selector, &race->keys);
    for (size_t side = 0; side < ARRAY_SIZE(race->accesses); side++) {
        found |= is_in_access(symbol, &race->accesses[side]);
        vec_for_each (sighting, &race->sightings)
            found |= is_in_frame(symbol, &sighting->frames[side]) ||
                     is_in_access(symbol, &sighting->accesses[side]);
    }
    return found;
}

static bool is_in_shared_variable(const struct wanted_symbol *symbol,
                                  const struct shared_variable *shared, const struct race *race)
{
    bool found = is_in_name(symbol, shared->variable) ||
                 (race && selects_race(&symbol->selector, &race->keys));
    vec_for_each (user, &shared->users)
        found |= is_in_frame(symbol, &user->frame);
    return found;
}

static bool has_wanted_verdict_and_id(const struct filter *filter, const struct race *race)
{
    bool has_verdict = !filter->verdicts.count, has_id = !filter->ids.count;
    vec_for_each (verdict, &filter->verdicts)
        has_verdict |= race && race->verdict == *verdict;
    vec_for_each (prefix, &filter->ids)
        has_id |= race && has_id_with_prefix(&race->keys, *prefix);
    return has_verdict && has_id;
}

static bool race_passes(const struct finding *finding, void *context)
{
    const struct race *race = &finding->race;
    const struct filter *filter = context;
    bool has_name = !filter->symbols.count;
    vec_for_each (symbol, &filter->symbols)
        has_name |= is_in_race(symbol, race);
    return has_name && has_wanted_verdict_and_id(filter, race);
}

static bool shared_variable_passes(struct digest *digest, const struct filter *filter,
                                   const struct shared_variable *shared)
{
    const struct finding *finding = shared->race_id ? digest_find(digest, shared->race_id) : NULL;
    const struct race *race = finding ? &finding->race : NULL;
    bool has_name = !filter->symbols.count;
    vec_for_each (symbol, &filter->symbols)
        has_name |= is_in_shared_variable(symbol, shared, race);
    return has_name && has_wanted_verdict_and_id(filter, race);
}

void digest_filter(struct digest *digest, const struct filter *filter)
{
    size_t kept = 0;
    vec_for_each (shared, &digest->variables) {
        if (shared_variable_passes(digest, filter, shared))
            digest->variables.items[kept++] = *shared;
        else
            vec_free(&shared->users);
    }
    digest->variables.count = kept;
    digest->left_out.filtered += keep_findings(digest, race_passes, (void *)filter);
}

/* The unknown go last. */
static int compare_names(const char *a, const char *b)
{
    return a && b ? strcmp(a, b) : COMPARE(!a, !b);
}

/* Whatever the key, what a reader wants first comes first: the most, the worst, the latest. */
static int compare_by(enum sort_key key, const struct finding *first, const struct finding *second)
{
    const struct race *a = &first->race, *b = &second->race;
    const struct frame *held_a = access_top(&a->accesses[1]), *held_b = access_top(&b->accesses[1]);
    switch (key) {
    case SORT_COUNT:
        return COMPARE(b->count, a->count);
    case SORT_VERDICT:
        return COMPARE(b->verdict, a->verdict);
    case SORT_KIND:
        return COMPARE(race_kind_harm(b->kind), race_kind_harm(a->kind));
    case SORT_VARIABLE:
        return compare_names(race_variable(a), race_variable(b));
    case SORT_SYMBOL:
        return compare_names(held_a->function, held_b->function);
    case SORT_MODULE:
        return compare_names(frame_module_name(held_a), frame_module_name(held_b));
    case SORT_FIRST:
        return COMPARE(finding_first_seen_unix_ns(first), finding_first_seen_unix_ns(second));
    case SORT_LAST:
        return COMPARE(finding_last_seen_unix_ns(second), finding_last_seen_unix_ns(first));
    case SORT_PROCESSES:
        return COMPARE(second->occurrences.count, first->occurrences.count);
    default:
        return COMPARE(a->id, b->id);
    }
}

static int compare_by_keys(const void *a, const void *b, void *keys)
{
    vec_for_each (key, (const sort_key_vec *)keys) {
        int order = compare_by(*key, a, b);
        if (order)
            return order;
    }
    return finding_compare_urgency(a, b);
}

void digest_sort(struct digest *digest, const sort_key_vec *keys)
{
    if (digest->findings.count > 1)
        qsort_r(digest->findings.items, digest->findings.count, sizeof(struct finding),
                compare_by_keys, (void *)keys);
    digest_findings_moved(digest);
}

void filter_free(struct filter *filter)
{
    vec_free(&filter->verdicts);
    vec_free(&filter->ids);
    vec_free(&filter->symbols);
}
