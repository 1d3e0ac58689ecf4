#include "analysis/triage.h"

static bool sets_flag_for(const struct evidence *writer, const struct evidence *reader)
{
    return writer->stores_small_constant && reader->only_tests;
}

/* A store that changes nothing now matters little, unless the other one changes something. */
static bool changes_nothing(const struct evidence *side)
{
    return side->kind == ACCESS_READ || side->stores_same_value;
}

enum race_kind triage(const struct evidence *holder, const struct evidence *partner)
{
    if (holder->is_multi_word || partner->is_multi_word)
        return RACE_KIND_TORN_VALUE;
    if (partner->updates || (holder->updates && partner->kind == ACCESS_WRITE))
        return RACE_KIND_LOST_UPDATE;
    /* A holder that has stored already finds its own value there. */
    if (holder->kind == ACCESS_WRITE && !holder->may_be_first && changes_nothing(holder) &&
        changes_nothing(partner))
        return RACE_KIND_SAME_VALUE;
    return sets_flag_for(holder, partner) || sets_flag_for(partner, holder) ? RACE_KIND_FLAG
                                                                            : RACE_KIND_UNKNOWN;
}
