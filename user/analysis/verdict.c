#include "analysis/verdict.h"

#include "base/intern.h"
#include "base/memory.h"
#include "base/util.h"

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

/* A write's doubt says more than a read's, and one that files would settle is the more useful. */
static unsigned weight_of_doubt(const struct evidence *side)
{
    return side->doubt ? 1 + side->lacks_files + 2 * writes(side) : 0;
}

/* `otherwise` follows `what` if neither side has a doubt to tell of. */
static struct judgement doubted(const char *what, const char *otherwise, const struct evidence *a,
                                const struct evidence *b)
{
    int order =
        COMPARE(weight_of_doubt(a), weight_of_doubt(b)) ?: strcmp(a->doubt ?: "", b->doubt ?: "");
    const char *doubt = order > 0 ? a->doubt : b->doubt;
    AUTO_FREE char *reason =
        doubt ? xasprintf("%s, and %s", what, doubt) : xasprintf("%s; %s", what, otherwise);
    return possible(intern(reason));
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
                                 : doubted("both accesses may be atomic",
                                           "it is a race if either is plain", a, b);
    if (EITHER(may_have_released))
        return EITHER(is_atomic) ? dropped(DROP_maybe_ordered)
                                 : doubted("one write may be an atomic release that the other "
                                           "thread had already seen",
                                           "it is a race if both lines are plain accesses", a, b);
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
    if (has_origin(a, b, ORIGIN_MAYBE_MADE_UP)) {
        const struct evidence *read = writes(a) ? b : a;
        return doubted("the compiler may have moved the read ahead of a condition that guards it",
                       "it is a race if the reading line runs without the writer's lock", read,
                       read);
    }
    return (struct judgement){.verdict = VERDICT_CONFIRMED};
}
