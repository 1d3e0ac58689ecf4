#include "analysis/known_sites.h"

#include "analysis/naming.h"
#include "analysis/suspects.h"
#include "base/util.h"

/* The search for one side. */
struct side {
    const struct access *access;
    const struct frame *own; /* NULL if it has no stack */
    uint32_t line;           /* that its statement is on now, or 0 */
    suspect_vec suspects;    /* in its function, and of its kind */
};

enum clue {
    CLUE_FIELD = 1, /* it touches the field that the other side's statement does */
    CLUE_LINE = 2,
};

struct search {
    struct function_scanner *scanner;
    struct module *module;
    suspect_vec suspects;
    known_site_vec *found;
};

/* --- What a side may be. */

/* What a sanitizer saw as a read may be half of one instruction that updates. */
static bool is_of_kind(const struct search *search, const struct side *side,
                       const struct suspect *suspect)
{
    const struct access *access = side->access;
    if (suspect->instruction.flow != FLOW_CALL)
        return access->kind == ACCESS_READ ? suspect->instruction.reads
                                           : suspect->instruction.writes;
    return side->own != access->stack.items || access->via ||
           (access->kind == ACCESS_WRITE &&
            function_scanner_site_at(search->scanner, suspect->frame.address, false));
}

/* By its text, if that was recorded and can be read; of several such lines, the nearest. */
static uint32_t find_line(const struct function_scanner *scanner, const struct side *side)
{
    const char *statement =
        side->own == side->access->stack.items ? side->access->source_line : NULL;
    uint32_t reported = side->own->line, found = 0;
    vec_for_each (suspect, &side->suspects) {
        const char *text =
            statement ? naming_source_line(scanner->modules, scanner->process, &suspect->frame)
                      : NULL;
        uint32_t line = suspect->frame.line;
        if ((text ? text == statement : line == reported) &&
            (!found || abs((int)(line - reported)) < abs((int)(found - reported))))
            found = line;
    }
    return found;
}

/* They count as being on the line that calls them. */
static void add_callees(const struct search *search, struct side *side)
{
    for (size_t i = 0, count = side->suspects.count; i < count; i++) {
        const struct suspect *call = &side->suspects.items[i];
        const struct function *callee =
            image_function_at(search->module->image, call->instruction.target);
        if (!callee || call->instruction.flow != FLOW_CALL || call->frame.line != side->line)
            continue;
        suspect_vec inside = {0};
        suspects_add_function(&inside, search->module, callee);
        vec_for_each (suspect, &inside) {
            suspect->frame.line = side->line;
            if (is_of_kind(search, side, suspect))
                vec_push(&side->suspects, *suspect);
        }
        vec_free(&inside);
    }
}

static struct side find_side(const struct search *search, const struct access *access)
{
    struct side side = {.access = access};
    if (!access->stack.count)
        return side;
    side.own = stack_own_frame(&access->stack);
    struct function_key key = function_key_of(side.own);
    vec_for_each (suspect, &search->suspects) {
        if (function_keys_match(&key, &suspect->key) && is_of_kind(search, &side, suspect))
            vec_push(&side.suspects, *suspect);
    }
    side.line = find_line(search->scanner, &side);
    if (side.line && stack_may_lack_own_frame(&access->stack))
        add_callees(search, &side);
    return side;
}

/* --- Which of that it most likely is. */

static bool touch_same_field(const struct instruction *a, const struct instruction *b)
{
    bool is_global = a->extent.base == RW_IP;
    return a->flow != FLOW_CALL && b->flow != FLOW_CALL && is_global == (b->extent.base == RW_IP) &&
           ranges_overlap(
               (is_global ? a->address : UINT32_MAX) + a->extent.displacement, a->extent.size,
               (is_global ? b->address : UINT32_MAX) + b->extent.displacement, b->extent.size);
}

static unsigned clues_for(const struct suspect *suspect, const struct side *side,
                          const struct side *other)
{
    unsigned clues = side->line && suspect->frame.line == side->line ? CLUE_LINE : 0;
    vec_for_each (partner, &other->suspects) {
        /* A compiler may credit a store to the line beside its own. */
        bool is_there = other->line ? partner->frame.line == other->line
                                    : abs((int)(partner->frame.line - other->own->line)) <= 1;
        if (is_there && touch_same_field(&suspect->instruction, &partner->instruction))
            return clues | CLUE_FIELD;
    }
    return clues;
}

static bool add_site(const struct search *search, const struct suspect *suspect,
                     struct known_site added)
{
    added.site = function_scanner_site_at(search->scanner, suspect->frame.address, false);
    if (added.site)
        vec_push(search->found, added);
    return added.site;
}

/* For a statement that takes no probe, the nearest access that does tells whether it runs. */
static void add_witness(const struct search *search, const struct suspect *statement,
                        struct known_site added)
{
    suspect_vec around = {0};
    suspects_add_function(&around, search->module, statement->function);
    size_t middle = 0;
    while (around.items[middle].frame.address != statement->frame.address)
        middle++;
    added.weight = CODE_CLASS_STANDARD_LIBRARY;
    added.role = ROLE_WITNESS;
    for (size_t step = 2; step < 2 * around.count; step++) {
        size_t at = step % 2 ? middle + step / 2 : middle - step / 2;
        if (at < around.count && add_site(search, &around.items[at], added))
            break;
    }
    vec_free(&around);
}

/* Other callers run it too, so it cannot stand for the side. */
static void add_library_sites(const struct search *search, const struct side *side,
                              struct known_site added)
{
    added.weight = CODE_CLASS_DEPENDENCY;
    for (const struct frame *frame = side->access->stack.items; frame < side->own; frame++) {
        struct function_key key = function_key_of(frame);
        vec_for_each (suspect, &search->suspects) {
            if (frame->line == suspect->frame.line && function_keys_match(&key, &suspect->key) &&
                is_of_kind(search, side, suspect))
                add_site(search, suspect, added);
        }
    }
}

/*
 * A line may have an access only by chance, now that the statement has moved. So unless the field
 * fits too, the rest of the function gets some holds.
 */
static void add_side(const struct search *search, const struct side *side, const struct side *other,
                     struct known_site added)
{
    add_library_sites(search, side, added);
    unsigned best = 0;
    vec_for_each (suspect, &side->suspects)
        best = MAX(best, clues_for(suspect, side, other));

    const struct suspect *statement = NULL;
    bool has_site = false;
    added.line = side->line;
    vec_for_each (suspect, &side->suspects) {
        unsigned clues = clues_for(suspect, side, other);
        bool is_near = lines_are_near(suspect->frame.line, side->line ?: side->own->line);
        if (best == (CLUE_LINE | CLUE_FIELD) && !(clues & CLUE_FIELD))
            continue;
        added.role = clues == best ? ROLE_SIDE : ROLE_NONE;
        added.weight = clues ? CODE_CLASS_OWN : !!best + !is_near;
        has_site |= add_site(search, suspect, added) && clues == best;
        statement = clues == best ? suspect : statement;
    }
    if (statement && !has_site)
        add_witness(search, statement, added);
}

void known_sites_find(const race_vec *known, struct function_scanner *scanner,
                      struct module *module, known_site_vec *found)
{
    struct search search = {scanner, module, suspects_find(known, module), found};
    for (uint32_t race = 0; race < known->count; race++) {
        const struct access *accesses = known->items[race].accesses;
        struct side sides[] = {find_side(&search, &accesses[0]), find_side(&search, &accesses[1])};
        for (uint32_t i = 0; i < 2; i++) {
            if (sides[i].own)
                add_side(&search, &sides[i], &sides[!i],
                         (struct known_site){.race = race, .side = i});
        }
        vec_free(&sides[0].suspects);
        vec_free(&sides[1].suspects);
    }
    vec_free(&search.suspects);
}
