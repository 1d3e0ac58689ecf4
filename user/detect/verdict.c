#include "detect/verdict.h"

#define EITHER(condition) (condition(a) || condition(b))

static struct judgement dropped(enum drop_cause cause)
{
    return (struct judgement){.dropped = true, .cause = cause};
}

static struct judgement possible(const char *reason)
{
    return (struct judgement){.verdict = VERDICT_POSSIBLE, .reason = reason};
}

static bool writes(const struct evidence *side)
{
    return side->kind == ACCESS_WRITE;
}

static bool is_plain(const struct evidence *side)
{
    return side->atomicity == ATOMICITY_PLAIN;
}

static bool is_atomic(const struct evidence *side)
{
    return side->atomicity == ATOMICITY_ATOMIC;
}

/* A release that came first may be the very thing that let the other thread go ahead. */
static bool may_have_released(const struct evidence *side)
{
    return side->may_be_first && writes(side) && !is_plain(side);
}

static bool has_origin(const struct evidence *a, const struct evidence *b,
                       enum access_origin origin)
{
    return a->origin == origin || b->origin == origin;
}

struct judgement judge(const struct evidence *a, const struct evidence *b)
{
    if (has_origin(a, b, ORIGIN_UNKNOWN))
        return dropped(DROP_unknown_code);
    if (has_origin(a, b, ORIGIN_RUNTIME))
        return dropped(DROP_runtime);
    if (has_origin(a, b, ORIGIN_OVER_READ))
        return dropped(DROP_over_read);
    if (has_origin(a, b, ORIGIN_NIL_CHECK))
        return dropped(DROP_nil_check);
    if (!EITHER(writes))
        return dropped(DROP_two_reads);

    if (!EITHER(is_plain))
        return EITHER(is_atomic)
                   ? dropped(DROP_atomic)
                   : possible(
                         "both accesses may be atomic, which compiles to the same instructions;"
                         " the source of the two lines settles it, and racewatch reads it when"
                         " the program is built with -g and its sources are in place");
    if (EITHER(may_have_released))
        return EITHER(is_atomic)
                   ? dropped(DROP_maybe_ordered)
                   : possible("one write may be an atomic release that the other thread had already"
                              " seen; it is a race if both lines are plain accesses");
    if (has_origin(a, b, ORIGIN_MAYBE_MADE_UP))
        return possible("the compiler may have moved the read ahead of a condition that guards it;"
                        " it is a race if the reading line runs without the writer's lock");
    return (struct judgement){.verdict = VERDICT_CONFIRMED};
}
