#include "recording/codec.h"

static void encode_side(byte_vec *out, const char *key, const struct recheck_side *side)
{
    size_t group = field_begin_group(out, key);
    field_put_number(out, "write", side->kind == ACCESS_WRITE);
    encode_frame(out, "frame", &side->frame);
    field_put_number(out, "found", side->is_found);
    field_put_number(out, "sites", side->sites);
    field_put_number(out, "line", side->line);
    field_put_number(out, "runs", side->runs);
    field_put_number(out, "holds", side->holds);
    field_put_number(out, "waits", side->waits);
    field_end_group(out, group);
}

static struct recheck_side decode_side(struct fields fields)
{
    return (struct recheck_side){
        .kind = field_number(fields, "write") ? ACCESS_WRITE : ACCESS_READ,
        .frame = decode_frame(field_group(fields, "frame")),
        .is_found = field_number(fields, "found"),
        .sites = field_number(fields, "sites"),
        .line = field_number(fields, "line"),
        .runs = field_number(fields, "runs"),
        .holds = field_number(fields, "holds"),
        .waits = field_number(fields, "waits"),
    };
}

void encode_rechecks(byte_vec *out, const recheck_vec *rechecks)
{
    vec_for_each (recheck, rechecks) {
        size_t group = field_begin_group(out, "recheck");
        for (int side = 0; side < 2; side++)
            encode_side(out, side_keys[side], &recheck->sides[side]);
        field_put_number(out, "race_id", recheck->race_id);
        field_put_number(out, "confirmed", recheck->verdict == VERDICT_CONFIRMED);
        field_end_group(out, group);
    }
}

void decode_rechecks(struct fields fields, recheck_vec *rechecks)
{
    rechecks->count = 0;
    for (struct fields each;
         rechecks->count < MOST_RECHECKS && field_next(&fields, "recheck", &each);)
        vec_push(rechecks, (struct recheck){
                               .sides = {decode_side(field_group(each, side_keys[0])),
                                         decode_side(field_group(each, side_keys[1]))},
                               .race_id = field_number(each, "race_id"),
                               .verdict = field_number(each, "confirmed") ? VERDICT_CONFIRMED
                                                                          : VERDICT_POSSIBLE,
                           });
}
