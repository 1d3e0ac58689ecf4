#include "model/shared_variable.h"

#include "base/util.h"

static bool has_user(const struct shared_variable *shared, const struct accessor *wanted)
{
    vec_for_each (user, &shared->users) {
        if (user->kind == wanted->kind && frame_same_place(&user->frame, &wanted->frame))
            return true;
    }
    return false;
}

void shared_variable_add_accessor(struct shared_variable *shared, const struct accessor *user)
{
    if (shared->users.count < MOST_ACCESSORS && !has_user(shared, user))
        vec_push(&shared->users, *user);
}

void shared_variable_add_race(struct shared_variable *shared, uint64_t id, enum verdict verdict)
{
    if (id && (!shared->race_id || verdict > shared->verdict)) {
        shared->race_id = id;
        shared->verdict = verdict;
    }
}

bool shared_variable_is_shared(const struct shared_variable *shared)
{
    return shared->handovers || shared->holds_overlapped;
}

uint64_t shared_variable_quiet_holds(const struct shared_variable *shared)
{
    return shared->holds - MIN(shared->holds, shared->holds_overlapped);
}

int shared_variable_compare_heat(const void *first, const void *second)
{
    const struct shared_variable *a = first, *b = second;
    int order = COMPARE(!a->race_id, !b->race_id);
    order = order ?: COMPARE(shared_variable_is_shared(b), shared_variable_is_shared(a));
    order = order ?: COMPARE(b->rate, a->rate);
    order = order ?: COMPARE(b->writes, a->writes);
    return order ?: COMPARE(a->address, b->address);
}

static bool same_shared_variable(const struct shared_variable *a, const struct shared_variable *b)
{
    if (a->variable != b->variable)
        return false;
    vec_for_each (user, &b->users) {
        if (user->kind == ACCESS_WRITE && has_user(a, user))
            return true;
    }
    return false;
}

void shared_variable_add(struct shared_variable *sum, struct shared_variable *added)
{
    sum->has_more_addresses |= added->has_more_addresses;
    sum->threads = MAX(sum->threads, added->threads);
    sum->rate = MAX(sum->rate, added->rate);
    sum->writes = count_sum(sum->writes, added->writes);
    sum->handovers = count_sum(sum->handovers, added->handovers);
    sum->holds = count_sum(sum->holds, added->holds);
    sum->holds_overlapped = count_sum(sum->holds_overlapped, added->holds_overlapped);
    shared_variable_add_race(sum, added->race_id, added->verdict);
    vec_for_each (user, &added->users)
        shared_variable_add_accessor(sum, user);
    vec_free(&added->users);
}

void shared_variables_merge(shared_variable_vec *variables, shared_variable_vec *others,
                            size_t most)
{
    size_t earlier = variables->count;
    vec_for_each (other, others) {
        size_t i = 0;
        while (i < earlier && !same_shared_variable(&variables->items[i], other))
            i++;
        if (i < earlier)
            shared_variable_add(&variables->items[i], other);
        else
            vec_push(variables, *other);
    }
    vec_free(others);
    vec_sort(variables, shared_variable_compare_heat);
    for (; variables->count > most; variables->count--)
        vec_free(&vec_last(variables)->users);
}

void shared_variables_free(shared_variable_vec *variables)
{
    vec_for_each (shared, variables)
        vec_free(&shared->users);
    vec_free(variables);
}
