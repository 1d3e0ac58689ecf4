#include "base/util.h"
#include "recording/codec.h"

/* A rate is stored in writes per million seconds. */
#define RATE_SCALE 1e6
#define HIGHEST_RATE 1e12

static const char *const user_keys[] = {[ACCESS_READ] = "reader", [ACCESS_WRITE] = "writer"};

static void encode_shared_variable(byte_vec *out, const struct shared_variable *shared)
{
    size_t group = field_begin_group(out, "spot");
    field_put_text(out, "variable", shared->variable);
    field_put_number(out, "address", shared->address);
    field_put_number(out, "more_addresses", shared->has_more_addresses);
    field_put_number(out, "threads", shared->threads);
    field_put_number(out, "writes", shared->writes);
    field_put_number(out, "handovers", shared->handovers);
    field_put_number(out, "rate", MIN(shared->rate, HIGHEST_RATE) * RATE_SCALE);
    field_put_number(out, "holds", shared->holds);
    field_put_number(out, "holds_overlapped", shared->holds_overlapped);
    field_put_number(out, "race_id", shared->race_id);
    field_put_number(out, "confirmed", shared->verdict == VERDICT_CONFIRMED);
    vec_for_each (user, &shared->users)
        encode_frame(out, user_keys[user->kind], &user->frame);
    field_end_group(out, group);
}

static void decode_users(struct fields fields, enum access_kind kind,
                         struct shared_variable *shared)
{
    struct fields frame;
    while (shared->users.count < MOST_ACCESSORS && field_next(&fields, user_keys[kind], &frame))
        vec_push(&shared->users, (struct accessor){decode_frame(frame), kind});
}

static struct shared_variable decode_shared_variable(struct fields fields)
{
    struct shared_variable shared = {
        .variable = field_text(fields, "variable"),
        .address = field_number(fields, "address"),
        .has_more_addresses = field_number(fields, "more_addresses"),
        .threads = field_number(fields, "threads"),
        .writes = field_number(fields, "writes"),
        .handovers = field_number(fields, "handovers"),
        .rate = field_number(fields, "rate") / RATE_SCALE,
        .holds = field_number(fields, "holds"),
        .holds_overlapped = field_number(fields, "holds_overlapped"),
        .race_id = field_number(fields, "race_id"),
        .verdict = field_number(fields, "confirmed") ? VERDICT_CONFIRMED : VERDICT_POSSIBLE,
    };
    decode_users(fields, ACCESS_WRITE, &shared);
    decode_users(fields, ACCESS_READ, &shared);
    return shared;
}

void encode_shared_variables(byte_vec *out, const shared_variable_vec *variables)
{
    for (size_t i = 0; i < MIN(variables->count, MOST_SHARED_VARIABLES); i++)
        encode_shared_variable(out, &variables->items[i]);
}

void decode_shared_variables(struct fields fields, shared_variable_vec *variables)
{
    shared_variables_free(variables);
    struct fields shared;
    while (variables->count < MOST_SHARED_VARIABLES && field_next(&fields, "spot", &shared))
        vec_push(variables, decode_shared_variable(shared));
}
