#include "model/shared_variable.h"

#include "base/util.h"

static bool has_user(const struct spot *spot, const struct spot_user *wanted)
{
    vec_for_each (user, &spot->users) {
        if (user->kind == wanted->kind && frame_same_place(&user->frame, &wanted->frame))
            return true;
    }
    return false;
}

void spot_add_user(struct spot *spot, const struct spot_user *user)
{
    if (spot->users.count < SPOT_MAX_USERS && !has_user(spot, user))
        vec_push(&spot->users, *user);
}

void spot_add_race(struct spot *spot, uint64_t id, enum verdict verdict)
{
    if (id && (!spot->race_id || verdict > spot->verdict)) {
        spot->race_id = id;
        spot->verdict = verdict;
    }
}

bool spot_is_shared(const struct spot *spot)
{
    return spot->handovers || spot->holds_overlapped;
}

uint64_t spot_quiet_holds(const struct spot *spot)
{
    return spot->holds - MIN(spot->holds, spot->holds_overlapped);
}

int spot_compare_heat(const void *first, const void *second)
{
    const struct spot *a = first, *b = second;
    int order = COMPARE(!a->race_id, !b->race_id);
    order = order ?: COMPARE(spot_is_shared(b), spot_is_shared(a));
    order = order ?: COMPARE(b->rate, a->rate);
    order = order ?: COMPARE(b->writes, a->writes);
    return order ?: COMPARE(a->address, b->address);
}

static bool same_spot(const struct spot *a, const struct spot *b)
{
    if (a->variable != b->variable)
        return false;
    vec_for_each (user, &b->users) {
        if (user->kind == ACCESS_WRITE && has_user(a, user))
            return true;
    }
    return false;
}

void spot_add(struct spot *sum, struct spot *added)
{
    sum->has_more_addresses |= added->has_more_addresses;
    sum->threads = MAX(sum->threads, added->threads);
    sum->rate = MAX(sum->rate, added->rate);
    sum->writes = count_sum(sum->writes, added->writes);
    sum->handovers = count_sum(sum->handovers, added->handovers);
    sum->holds = count_sum(sum->holds, added->holds);
    sum->holds_overlapped = count_sum(sum->holds_overlapped, added->holds_overlapped);
    spot_add_race(sum, added->race_id, added->verdict);
    vec_for_each (user, &added->users)
        spot_add_user(sum, user);
    vec_free(&added->users);
}

void spots_merge(spot_vec *spots, spot_vec *others, size_t most)
{
    size_t earlier = spots->count;
    vec_for_each (other, others) {
        size_t i = 0;
        while (i < earlier && !same_spot(&spots->items[i], other))
            i++;
        if (i < earlier)
            spot_add(&spots->items[i], other);
        else
            vec_push(spots, *other);
    }
    vec_free(others);
    vec_sort(spots, spot_compare_heat);
    for (; spots->count > most; spots->count--)
        vec_free(&vec_last(spots)->users);
}

void spots_free(spot_vec *spots)
{
    vec_for_each (spot, spots)
        vec_free(&spot->users);
    vec_free(spots);
}
