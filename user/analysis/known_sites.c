#include "analysis/known_sites.h"

#include "analysis/naming.h"
#include "analysis/suspects.h"
#include "base/util.h"
#include "runtime/code.h"

#define NEAR_LINES 8   /* as far as a fix usually moves a statement within its function */
#define NEAR_BYTES 256 /* within which a witness is looked for */

/* The search for one side. */
struct side {
    const struct access *access;
    const struct frame *own; /* NULL if it has no stack */
    uint32_t line;           /* that its statement is on now, or 0 */
    suspect_vec suspects;    /* in its function, and of its kind */
    suspect_vec likeliest;   /* of those, for the fields that the other side should touch too */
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

static uint32_t line_distance(uint32_t a, uint32_t b)
{
    return a > b ? a - b : b - a;
}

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
            (!found || line_distance(line, reported) < line_distance(found, reported)))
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

/* A compiler may credit a store to the line beside its own. */
static void find_likeliest(struct side *side)
{
    const uint32_t distances[] = {0, 1, UINT32_MAX};
    for (size_t i = 0; i < ARRAY_SIZE(distances) && !side->likeliest.count; i++) {
        vec_for_each (suspect, &side->suspects) {
            if (line_distance(suspect->frame.line, side->line ?: side->own->line) <= distances[i])
                vec_push(&side->likeliest, *suspect);
        }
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
    find_likeliest(&side);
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
    vec_for_each (partner, &other->likeliest) {
        if (touch_same_field(&suspect->instruction, &partner->instruction))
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

/* Whether `witness` can have run only if `statement` has too, or is about to. */
static bool implies_run(const struct listing *code, uint64_t witness, uint64_t statement)
{
    listing_for_each (step, code) {
        bool jumps = step.flow == FLOW_BRANCH || step.flow == FLOW_JUMP;
        bool may_leave = (jumps || step.flow == FLOW_STOP) && step.address >= witness &&
                         step.address < statement;
        bool comes_from_outside = step.address < statement || step.address >= witness;
        if (may_leave ||
            (jumps && comes_from_outside && step.target > statement && step.target <= witness))
            return false;
    }
    return true;
}

/* For a statement that takes no probe, another access may tell that it runs. */
static bool add_witness(const struct search *search, const struct suspect *statement,
                        struct known_site added)
{
    struct listing code = code_of(search->module->image, statement->function);
    suspect_vec around = {0};
    suspects_add_function(&around, search->module, statement->function);
    bool is_added = false;
    for (size_t i = 0; i < around.count && !is_added; i++) {
        const struct suspect *other = &around.items[i];
        is_added =
            llabs((int64_t)(other->frame.address - statement->frame.address)) <= NEAR_BYTES &&
            implies_run(&code, other->instruction.address, statement->instruction.address) &&
            add_site(search, other, added);
    }
    vec_free(&around);
    return is_added;
}

static void add_library_sites(const struct search *search, const struct side *side,
                              struct known_site added)
{
    added.weight = CODE_CLASS_DEPENDENCY;
    added.is_in_library = true;
    for (const struct frame *frame = side->access->stack.items; frame < side->own; frame++) {
        struct function_key key = function_key_of(frame);
        vec_for_each (suspect, &search->suspects) {
            if (frame->line == suspect->frame.line && function_keys_match(&key, &suspect->key) &&
                is_of_kind(search, side, suspect))
                add_site(search, suspect, added);
        }
    }
}

/* Now that code has moved, a line may have an access only by chance. */
static enum code_class weight_of(unsigned clues, unsigned best, bool is_near)
{
    if (best ? clues == best || (best == CLUE_LINE && clues) : is_near)
        return CODE_CLASS_OWN;
    return !best || clues || is_near ? CODE_CLASS_DEPENDENCY : CODE_CLASS_STANDARD_LIBRARY;
}

static void add_side(const struct search *search, const struct side *side, const struct side *other,
                     struct known_site added)
{
    add_library_sites(search, side, added);
    AUTO_FREE unsigned *clues = xcalloc(side->suspects.count, sizeof(*clues));
    unsigned best = 0;
    for (size_t i = 0; i < side->suspects.count; i++) {
        clues[i] = clues_for(&side->suspects.items[i], side, other);
        best = MAX(best, clues[i]);
    }

    bool is_told = false;
    added.line = side->line;
    for (size_t i = 0; i < side->suspects.count; i++) {
        const struct suspect *suspect = &side->suspects.items[i];
        bool is_near =
            line_distance(suspect->frame.line, side->line ?: side->own->line) <= NEAR_LINES;
        added.role = clues[i] == best ? ROLE_SIDE : ROLE_NONE;
        added.weight = weight_of(clues[i], best, is_near);
        if (best != (CLUE_LINE | CLUE_FIELD) || clues[i] & CLUE_FIELD)
            is_told |= add_site(search, suspect, added) && clues[i] == best;
    }
    added.role = ROLE_WITNESS;
    added.weight = CODE_CLASS_STANDARD_LIBRARY;
    for (size_t i = 0; i < side->suspects.count && !is_told; i++)
        is_told = clues[i] == best && add_witness(search, &side->suspects.items[i], added);
    if (!is_told && side->suspects.count)
        vec_push(search->found, added);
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
        for (uint32_t i = 0; i < 2; i++) {
            vec_free(&sides[i].suspects);
            vec_free(&sides[i].likeliest);
        }
    }
    vec_free(&search.suspects);
}
