#include "base/util.h"
#include "recording/codec.h"

/* A rate is stored in writes per million seconds. */
#define RATE_SCALE 1e6
#define HIGHEST_RATE 1e12

static const char *const user_keys[] = {[ACCESS_READ] = "reader", [ACCESS_WRITE] = "writer"};

static void encode_spot(byte_vec *out, const struct spot *spot)
{
    size_t group = field_begin_group(out, "spot");
    field_put_text(out, "variable", spot->variable);
    field_put_number(out, "address", spot->address);
    field_put_number(out, "more_addresses", spot->has_more_addresses);
    field_put_number(out, "threads", spot->threads);
    field_put_number(out, "writes", spot->writes);
    field_put_number(out, "handovers", spot->handovers);
    field_put_number(out, "rate", MIN(spot->rate, HIGHEST_RATE) * RATE_SCALE);
    field_put_number(out, "holds", spot->holds);
    field_put_number(out, "holds_overlapped", spot->holds_overlapped);
    field_put_number(out, "race_id", spot->race_id);
    field_put_number(out, "confirmed", spot->verdict == VERDICT_CONFIRMED);
    vec_for_each (user, &spot->users)
        encode_frame(out, user_keys[user->kind], &user->frame);
    field_end_group(out, group);
}

static void decode_users(struct fields fields, enum access_kind kind, struct spot *spot)
{
    struct fields frame;
    while (spot->users.count < SPOT_MAX_USERS && field_next(&fields, user_keys[kind], &frame))
        vec_push(&spot->users, (struct spot_user){decode_frame(frame), kind});
}

static struct spot decode_spot(struct fields fields)
{
    struct spot spot = {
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
    decode_users(fields, ACCESS_WRITE, &spot);
    decode_users(fields, ACCESS_READ, &spot);
    return spot;
}

void encode_spots(byte_vec *out, const spot_vec *spots)
{
    for (size_t i = 0; i < MIN(spots->count, RUN_MAX_SPOTS); i++)
        encode_spot(out, &spots->items[i]);
}

void decode_spots(struct fields fields, spot_vec *spots)
{
    spots_free(spots);
    struct fields spot;
    while (spots->count < RUN_MAX_SPOTS && field_next(&fields, "spot", &spot))
        vec_push(spots, decode_spot(spot));
}
