#include "analysis/verdict.h"

#include "base/util.h"

#define EITHER(condition) (condition(a) || condition(b))

#define BOTH "both accesses may be atomic, which compiles to the same instructions"

static const char *const doubts[] = {
    [DOUBT_NO_DEBUG_INFO] = BOTH "; the source of the two lines settles it, and racewatch reads it"
                                 " when the code is built with -g, without -gsplit-dwarf, and its"
                                 " sources are in place",
    [DOUBT_NO_SOURCE] = BOTH "; the source of the two lines settles it, and racewatch reads it when"
                             " it is at the path it was built from, and no newer than the binary",
    [DOUBT_STATEMENT] =
        BOTH ", and the write is not shown to be an assignment with no call or macro"
             " in or beside it; it is a race if either line is a plain access",
    [DOUBT_TYPES] = BOTH ", and the debug information does not show that the operator is not"
                         " overloaded; it is a race if the line assigns to a built-in type",
    [DOUBT_FOLDING] =
        BOTH ", and the linker may have folded this function with another, so that the"
             " line is not the one that ran; see what the caller calls, or link with"
             " GNU ld, or with lld and --icf=none",
    [DOUBT_STATIC_LIBC] = "the code may be the C library's, which has its own rules for atomic"
                          " accesses; the program's symbols or its debug file settle it",
};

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

static bool surely_writes(const struct evidence *side)
{
    return writes(side) && side->promise == PROMISE_WRITE;
}

static bool may_touch_nothing(const struct evidence *side)
{
    return side->promise == PROMISE_NONE;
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

static bool may_be_invented_write(const struct evidence *side)
{
    return writes(side) && side->origin == ORIGIN_MAYBE_MADE_UP;
}

static enum doubt doubt_of(const struct evidence *side)
{
    return writes(side) ? side->doubt : DOUBT_NO_DEBUG_INFO;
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
        return EITHER(is_atomic) ? dropped(DROP_atomic)
                                 : possible(doubts[MAX(doubt_of(a), doubt_of(b))]);
    if (EITHER(may_have_released))
        return EITHER(is_atomic)
                   ? dropped(DROP_maybe_ordered)
                   : possible("one write may be an atomic release that the other thread had already"
                              " seen; it is a race if both lines are plain accesses");
    if (EITHER(may_touch_nothing))
        return possible("the call may get no input, or only input that the other thread sends"
                        " afterwards; it is a race if input can arrive at any other time");
    if (!EITHER(surely_writes))
        return possible("the call may leave these bytes as they are, as a sort does with what is in"
                        " order; it is a race if it ever changes them");
    if (EITHER(may_be_invented_write))
        return possible(
            "-Ofast and -fallow-store-data-races let the compiler store where the source"
            " does not; a build with -fno-allow-store-data-races settles it");
    if (has_origin(a, b, ORIGIN_MAYBE_MADE_UP))
        return possible("the compiler may have moved the read ahead of a condition that guards it;"
                        " it is a race if the reading line runs without the writer's lock");
    return (struct judgement){.verdict = VERDICT_CONFIRMED};
}
