/* The evidence from which a race is judged again. */
#include "base/util.h"
#include "model/evidence.h"
#include "recording/codec.h"

#define MAX_CODE_BYTES (64 << 10)

/* Each has the key of its own name. */
// clang-format off
#define FACTS(X) \
    X(instruction) X(caller) X(data) X(size) X(is_vague) X(offset) X(base) X(pointed_size) \
    X(is_update) X(is_locked) X(is_never_atomic) X(effect) X(effect_is_call) X(effect_is_branch) \
    X(is_within_write) X(is_needed) X(is_against_free) X(may_fault)
// clang-format on

static void encode_code(byte_vec *out, const char *key, const struct code_bytes *code)
{
    size_t group = field_begin_group(out, key);
    field_put_number(out, "address", code->address);
    field_put_bytes(out, "bytes", code->bytes.items, code->bytes.count);
    field_end_group(out, group);
}

static struct code_bytes decode_code(struct fields fields)
{
    struct code_bytes code = {.address = field_number(fields, "address")};
    struct fields bytes = field_group(fields, "bytes");
    for (size_t i = 0; i < MIN(bytes.size, MAX_CODE_BYTES); i++)
        vec_push(&code.bytes, bytes.bytes[i]);
    return code;
}

/* Each flag is something that was shown, so an absent one confirms nothing. */
static void encode_evidence(byte_vec *out, const struct evidence *evidence)
{
    field_put_number(out, "write", evidence->kind == ACCESS_WRITE);
    field_put_number(out, "by_source", evidence->origin == ORIGIN_SOURCE);
    field_put_number(out, "plain", evidence->atomicity == ATOMICITY_PLAIN);
    field_put_number(out, "atomic", evidence->atomicity == ATOMICITY_ATOMIC);
    field_put_number(out, "surely_touches", evidence->promise != PROMISE_NONE);
    field_put_number(out, "surely_writes", evidence->promise == PROMISE_WRITE);
    field_put_number(out, "came_later", !evidence->may_be_first);
    field_put_number(out, "compare_exchange", evidence->is_compare_exchange);
    field_put_number(out, "lacks_files", evidence->lacks_files);
    field_put_text(out, "doubt", evidence->doubt);
}

static struct evidence decode_evidence(struct fields fields)
{
    return (struct evidence){
        .kind = field_number(fields, "write") ? ACCESS_WRITE : ACCESS_READ,
        .origin = field_number(fields, "by_source") ? ORIGIN_SOURCE : ORIGIN_MAYBE_MADE_UP,
        .atomicity = field_number(fields, "plain")    ? ATOMICITY_PLAIN
                     : field_number(fields, "atomic") ? ATOMICITY_ATOMIC
                                                      : ATOMICITY_UNKNOWN,
        .promise = field_number(fields, "surely_writes")    ? PROMISE_WRITE
                   : field_number(fields, "surely_touches") ? PROMISE_READ
                                                            : PROMISE_NONE,
        .may_be_first = !field_number(fields, "came_later"),
        .is_compare_exchange = field_number(fields, "compare_exchange"),
        .lacks_files = field_number(fields, "lacks_files"),
        .doubt = field_text(fields, "doubt"),
    };
}

static void encode_side(byte_vec *out, const struct pending_side *side)
{
    encode_evidence(out, &side->evidence);
    if (!side->evidence.lacks_files)
        return;
    field_put_text(out, "module", side->module);
    field_put_text(out, "build_id", side->build_id);
#define X(name) field_put_number(out, #name, side->facts.name);
    FACTS(X)
#undef X
    encode_code(out, "function", &side->function);
    encode_code(out, "call", &side->call);
}

static struct pending_side decode_side(struct fields fields)
{
    struct pending_side side = {
        .evidence = decode_evidence(fields),
        .module = field_text(fields, "module"),
        .build_id = field_text(fields, "build_id"),
        .function = decode_code(field_group(fields, "function")),
        .call = decode_code(field_group(fields, "call")),
    };
#define X(name) side.facts.name = field_number(fields, #name);
    FACTS(X)
#undef X
    return side;
}

void encode_pending(byte_vec *out, const struct pending *pending)
{
    if (!pending)
        return;
    size_t group = field_begin_group(out, "pending");
    for (size_t i = 0; i < ARRAY_SIZE(side_keys); i++) {
        size_t side = field_begin_group(out, side_keys[i]);
        encode_side(out, &pending->sides[i]);
        field_end_group(out, side);
    }
    field_end_group(out, group);
}

struct pending *decode_pending(struct fields fields)
{
    struct fields group;
    if (!field_next(&fields, "pending", &group))
        return NULL;
    struct pending *pending = xcalloc(1, sizeof(*pending));
    for (size_t i = 0; i < ARRAY_SIZE(side_keys); i++)
        pending->sides[i] = decode_side(field_group(group, side_keys[i]));
    return pending;
}
