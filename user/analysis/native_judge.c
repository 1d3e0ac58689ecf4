#include "analysis/native_judge.h"

#include "base/intern.h"
#include "base/util.h"
#include "runtime/code.h"
#include "runtime/native.h"

#define JUDGE_AGAIN "run `racewatch report --debug-dir DIR --source-dir DIR`"
#define IF_PLAIN "; it is a race if either access is plain"

/* Reading a unit and its source takes milliseconds, and the same few instructions keep coming. */
static struct source_finding examine(const struct native_access *access,
                                     const struct source_query *query)
{
    static struct answer {
        uint64_t image_serial;
        struct source_query query;
        struct source_finding finding;
    } answers[1021];

    struct answer *answer =
        &answers[(query->instruction + query->data + query->caller + (uintptr_t)query->variable) %
                 ARRAY_SIZE(answers)];
    const struct source_query *known = &answer->query;
    if (!access->image_serial || answer->image_serial != access->image_serial ||
        known->instruction != query->instruction || known->data != query->data ||
        known->caller != query->caller || known->is_write != query->is_write ||
        known->variable != query->variable || known->may_fault != query->may_fault)
        *answer =
            (struct answer){access->image_serial, *query, source_examine(access->image, query)};
    return answer->finding;
}

/* Each names what is missing, and what would supply it. */
static char *doubt_in_words(const struct source_finding *finding, const char *module)
{
    switch (finding->doubt) {
    case DOUBT_NO_DEBUG_INFO:
        return xasprintf(
            "this code of %s has no debug information; build it with -g, or " JUDGE_AGAIN
            " with its debug file and its source",
            module);
    case DOUBT_NO_TYPES:
        return xasprintf(
            "the debug information of %s has no types; build it with -g, in place of -g1,"
            " -gline-tables-only or -gsplit-dwarf",
            module);
    case DOUBT_NO_POSITION:
        return xstrdup(
            "the compiler gave the write no line and column, as when it merges two; build"
            " its file with -Og -gcolumn-info");
    case DOUBT_NO_SOURCE:
        return xasprintf("%s cannot be read; " JUDGE_AGAIN " with the build and its source",
                         finding->subject);
    case DOUBT_OTHER_SOURCE:
        return xasprintf("%s may have changed since the build; " JUDGE_AGAIN
                         " with the build and the source that it was made from",
                         finding->subject);
    case DOUBT_MACRO:
        return xasprintf(
            "the write comes out of the macro %s; it is a race if `cc -E` shows no atomic"
            " there",
            finding->subject);
    case DOUBT_PRAGMA:
        return xstrdup("the assignment follows a pragma or a macro, or names an _Atomic; it is a"
                       " race if `cc -E` shows no atomic there");
    case DOUBT_ASSEMBLY:
        return xstrdup("the write is in inline assembly" IF_PLAIN);
    case DOUBT_TYPES:
        return xstrdup("the debug information does not show that the operator is not overloaded; it"
                       " is a race if the line assigns to a built-in type");
    case DOUBT_FOLDING:
        return xstrdup(
            "the linker may have folded this function with another, so that the line is not"
            " the one that ran; link with GNU ld, or with lld and --icf=none");
    default:
        return xstrdup("the write is listed under no assignment" IF_PLAIN);
    }
}

static void note_doubt(const struct native_access *access, const struct source_finding *finding,
                       struct evidence *evidence)
{
    evidence->lacks_files = finding->doubt == DOUBT_NO_DEBUG_INFO ||
                            finding->doubt == DOUBT_NO_SOURCE ||
                            finding->doubt == DOUBT_OTHER_SOURCE;
    /* The others are about a write's statement. */
    bool applies = evidence->kind == ACCESS_WRITE || evidence->lacks_files ||
                   finding->doubt == DOUBT_NO_TYPES || finding->doubt == DOUBT_FOLDING;
    AUTO_FREE char *words =
        finding->doubt && applies ? doubt_in_words(finding, basename(access->module)) : NULL;
    evidence->doubt = intern(words);
}

void native_note_effect(const struct listing *function, const struct instruction *load,
                        uint64_t bias, struct native_facts *facts)
{
    struct instruction effect;
    if (!dataflow_first_effect(function, load, &effect))
        return;
    facts->effect = effect.address - bias;
    facts->effect_is_call = effect.flow == FLOW_CALL;
    facts->effect_is_branch = effect.flow == FLOW_BRANCH;
}

bool native_read_is_needed(const struct image *image, const struct native_facts *facts)
{
    const struct function *function = image_function_at(image, facts->instruction);
    struct listing code = code_of(image, function);
    struct instruction load;
    return facts->is_needed || (facts->is_against_free && function &&
                                listing_decode(&code, facts->instruction, &load) &&
                                native_load_needs_live_object(function->name, &code, &load));
}

/* The source reads the bytes that are written, if the load has no others or they are all one value.
 */
static bool is_not_widened(const struct native_access *access)
{
    const struct description *variable = &access->variable;
    return access->facts.is_within_write ||
           (variable->is_scalar && !(variable->is_global && access->facts.is_vague));
}

/* That a load seems atomic is no help: an invented one takes the position of what it lands beside.
 */
static bool is_made(const struct native_access *access, const struct source_finding *finding)
{
    return is_not_widened(access) && (finding->is_surely_read || access->variable.is_volatile ||
                                      native_read_is_needed(access->image, &access->facts));
}

/* A plain read is the harder to be sure of, so it counts only where the write is not plain. */
static bool counts_as_plain(const struct native_access *access,
                            const struct source_finding *finding, const struct evidence *other)
{
    return is_not_widened(access) && other->kind == ACCESS_WRITE && !other->is_compare_exchange &&
           (other->atomicity == ATOMICITY_ATOMIC ||
            (other->atomicity == ATOMICITY_UNKNOWN && !finding->may_be_merged));
}

static void judge_side(struct native_access *access, const char *other_variable,
                       const struct evidence *other, struct evidence *evidence)
{
    const struct native_facts *facts = &access->facts;
    bool is_write = evidence->kind == ACCESS_WRITE;
    struct source_query query = {
        .instruction = facts->instruction,
        .data = facts->data,
        .caller = facts->caller,
        .variable = access->variable.name ?: other_variable,
        .is_write = is_write,
        .is_update = facts->is_update,
        .may_fault = facts->may_fault,
        .effect = facts->effect,
        .effect_is_call = facts->effect_is_call,
        .effect_is_branch = facts->effect_is_branch,
        .open = access->open,
        .context = access->context,
    };
    struct source_finding finding = facts->is_locked
                                        ? (struct source_finding){.atomicity = ATOMICITY_ATOMIC}
                                        : examine(access, &query);
    note_doubt(access, &finding, evidence);
    access->quote = finding.quote;
    access->is_volatile = finding.is_volatile || access->variable.is_volatile;

    bool is_plain_read = !is_write && finding.atomicity == ATOMICITY_PLAIN;
    if (is_plain_read && !counts_as_plain(access, &finding, other)) {
        finding.atomicity = ATOMICITY_UNKNOWN;
        is_plain_read = false;
    }
    evidence->atomicity = finding.atomicity;
    if (finding.atomicity == ATOMICITY_UNKNOWN && facts->is_never_atomic)
        evidence->atomicity = ATOMICITY_PLAIN;
    else if (finding.atomicity == ATOMICITY_UNKNOWN && finding.doubt != DOUBT_FOLDING &&
             access->variable.is_atomic)
        evidence->atomicity = ATOMICITY_ATOMIC;
    if (evidence->atomicity == ATOMICITY_PLAIN && access->may_be_static_libc) {
        evidence->atomicity = ATOMICITY_UNKNOWN;
        evidence->doubt =
            intern("the code may be the C library's, which has its own rules; " JUDGE_AGAIN
                   " with the program's debug file and its source");
    }

    bool is_doubtful = finding.may_be_invented || (is_plain_read && finding.may_be_merged);
    evidence->origin = !is_doubtful && (is_write || is_made(access, &finding))
                           ? ORIGIN_SOURCE
                           : ORIGIN_MAYBE_MADE_UP;
}

void native_judge(struct native_access sides[2], struct evidence evidence[2])
{
    /* What a read is worth depends on the write. */
    int first = evidence[0].kind == ACCESS_WRITE ? 0 : 1;
    for (int turn = 0; turn < 2; turn++) {
        int side = first ^ turn;
        if (sides[side].image)
            judge_side(&sides[side], sides[!side].variable.name, &evidence[!side], &evidence[side]);
    }
}
