#include "probe/looks.h"

#include "probe/realtime.h"

void looks_init(struct looks *looks)
{
    realtime_mutex_init(&looks->mutex);
}

void looks_add(struct looks *looks, const struct look *look)
{
    LOCK(&looks->mutex);
    if (looks->added - looks->taken < MOST_WAITING_LOOKS)
        looks->waiting[looks->added++ % MOST_WAITING_LOOKS] = *look;
}

bool looks_take(struct looks *looks, struct look *look)
{
    LOCK(&looks->mutex);
    if (looks->taken == looks->added)
        return false;
    *look = looks->waiting[looks->taken++ % MOST_WAITING_LOOKS];
    return true;
}
