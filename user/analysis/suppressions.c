#include "analysis/suppressions.h"

#include "base/pattern.h"
#include "base/util.h"

static bool matches_frame(const struct suppression *rule, const struct frame *frame)
{
    const char *pattern = rule->pattern;
    return pattern_matches(pattern, frame->function) ||
           pattern_matches(pattern, frame->signature) || pattern_matches(pattern, frame->file) ||
           pattern_matches(pattern, frame->module) || selects_frame(&rule->selector, frame);
}

/* ThreadSanitizer knows a global only as a whole, so `^stats$` must match `stats.hits[2]`. */
static bool matches_variable(const char *pattern, const char *variable)
{
    if (!variable)
        return false;
    AUTO_FREE char *name = xstrdup(variable);
    for (size_t end = strlen(name); end > 0; end--) {
        if (!strchr(".[-+", variable[end]))
            continue;
        name[end] = '\0';
        if (pattern_matches(pattern, name))
            return true;
    }
    return false;
}

/* An access, with the frames by which it is judged. */
struct suspect {
    const struct access *access;
    const struct frame *top, *callers;
    size_t caller_count;
};

static bool rule_matches(const struct suppression *rule, const struct suspect *suspect)
{
    /* ThreadSanitizer would show the helper as the top frame. */
    if (pattern_matches(rule->pattern, suspect->access->via) || matches_frame(rule, suspect->top))
        return true;
    if (rule->top_only)
        return false;
    for (size_t i = 0; i < suspect->caller_count; i++) {
        if (matches_frame(rule, &suspect->callers[i]))
            return true;
    }
    return matches_variable(rule->pattern, suspect->access->variable) ||
           selects_global(&rule->selector, &suspect->access->global);
}

/* Each rule is tried, so that one which another covers is not listed as unmatched. */
static bool apply_rules(struct suppressions *suppressions, const key_vec *keys,
                        const struct suspect *suspects, size_t count)
{
    bool any_matches = false;
    for (size_t i = 0; i < count; i++)
        any_matches |= suppressions->hides_volatile && suspects[i].access->is_volatile;
    vec_for_each (rule, &suppressions->rules) {
        bool matches = selects_race(&rule->selector, keys);
        for (size_t i = 0; !matches && i < count; i++)
            matches = rule_matches(rule, &suspects[i]);
        rule->has_matched |= matches;
        any_matches |= matches;
    }
    return any_matches;
}

static struct suspect suspect_of(const struct access *access)
{
    static const struct frame no_frame;
    const frame_vec *stack = &access->stack;
    if (stack->count < 2)
        return (struct suspect){access, stack->count ? stack->items : &no_frame, NULL, 0};
    return (struct suspect){access, stack->items, stack->items + 1, stack->count - 1};
}

bool suppressions_match(struct suppressions *suppressions, const key_vec *keys,
                        const struct access accesses[2])
{
    struct suspect suspects[] = {suspect_of(&accesses[0]), suspect_of(&accesses[1])};
    return apply_rules(suppressions, keys, suspects, ARRAY_SIZE(suspects));
}

bool suppressions_match_store(const struct suppressions *suppressions, const struct access *access)
{
    /* A store in a helper is made for other top frames too. */
    if (access->via)
        return false;
    if (suppressions->hides_volatile && access->is_volatile)
        return true;
    struct suspect suspect = suspect_of(access);
    size_t inlined = 0;
    while (inlined < suspect.caller_count && access->stack.items[inlined].inlined)
        inlined++;
    suspect.caller_count = inlined;
    vec_for_each (rule, &suppressions->rules) {
        if (rule_matches(rule, &suspect))
            return true;
    }
    return false;
}

static bool same_function(const struct frame *a, const struct frame *b)
{
    if (a->module != b->module || a->function != b->function || a->signature != b->signature)
        return false;
    return a->function ||
           a->module_address - a->function_offset == b->module_address - b->function_offset;
}

/* A sighting keeps no callers. It borrows those that the race shows for the same function. */
static bool matches_sighting(struct suppressions *suppressions, const struct race *race,
                             const struct sighting *sighting)
{
    struct suspect suspects[4], *suspect = suspects;
    for (int side = 0; side < 2; side++) {
        for (int shown = 0; shown < 2; shown++, suspect++) {
            *suspect = suspect_of(&race->accesses[shown]);
            if (!same_function(suspect->top, &sighting->frames[side]))
                suspect->caller_count = 0;
            suspect->access = &sighting->accesses[side];
            suspect->top = &sighting->frames[side];
        }
    }
    return apply_rules(suppressions, &race->keys, suspects, ARRAY_SIZE(suspects));
}

static void show_best_sighting(struct race *race)
{
    struct sighting *first = race->sightings.items, *best = first;
    vec_for_each (sighting, &race->sightings)
        best = sighting->verdict > best->verdict ? sighting : best;
    struct sighting shown = *best;
    *best = *first;
    *first = shown;

    race->verdict = shown.verdict;
    race->reason = shown.reason;
    race->held_ns = shown.held_ns;
    race->top_frames_only = true;
    for (int side = 0; side < 2; side++) {
        access_free(&race->accesses[side]);
        race->accesses[side] = shown.accesses[side];
        vec_push(&race->accesses[side].stack, shown.frames[side]);
    }
}

/* Returns whether any of the race is left: one suppressed reader must not hide the others. */
static bool thin_race(struct suppressions *suppressions, struct race *race)
{
    bool hides_shown = suppressions_match(suppressions, &race->keys, race->accesses);
    size_t kept = 0;
    for (size_t i = 0; i < race->sightings.count; i++) {
        const struct sighting *sighting = &race->sightings.items[i];
        if (i == 0 ? hides_shown : matches_sighting(suppressions, race, sighting))
            race->count -= MIN(race->count, sighting->count);
        else
            race->sightings.items[kept++] = *sighting;
    }
    if (kept == 0)
        return !hides_shown;
    if (kept == race->sightings.count)
        return true;

    race->sightings.count = kept;
    if (hides_shown)
        show_best_sighting(race);
    race->kind = race->sightings.items[0].kind;
    vec_for_each (sighting, &race->sightings)
        race->kind = race_kind_worse(race->kind, sighting->kind);
    return true;
}

void suppressions_apply(struct suppressions *suppressions, struct run *run)
{
    if (!suppressions->rules.count && !suppressions->hides_volatile)
        return;
    race_vec before = races_outline(&run->races);
    size_t kept = 0;
    vec_for_each (race, &run->races) {
        identity_add_own_id(&race->keys, race->id);
        run->stats.overlaps_suppressed += race->count;
        if (thin_race(suppressions, race)) {
            run->stats.overlaps_suppressed -= race->count;
            run->races.items[kept++] = *race;
        } else {
            race_free(race);
        }
    }
    run->races.count = kept;
    race_vec after = races_outline(&run->races);
    run->stats.races_suppressed += before.count - MIN(before.count, after.count);
    races_free(&before);
    races_free(&after);
}

static bool take_if_selected(struct suppressions *suppressions, struct finding *finding,
                             struct stats *stats)
{
    if (!apply_rules(suppressions, &finding->race.keys, NULL, 0))
        return false;
    stats->races_suppressed++;
    stats->overlaps_suppressed = count_sum(stats->overlaps_suppressed, finding->race.count);
    finding_free(finding);
    return true;
}

void suppressions_apply_ids(struct suppressions *suppressions, struct digest *digest)
{
    size_t before = digest->findings.count;
    vec_remove_if(finding, &digest->findings,
                  take_if_selected(suppressions, finding, &digest->stats));
    if (digest->findings.count < before)
        digest_finish(digest);
}
