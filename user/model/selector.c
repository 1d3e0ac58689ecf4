#include "model/selector.h"

#include "base/intern.h"
#include "base/util.h"

/* As many as the table shows. Fewer would too often be a word, such as `add`. */
#define FEWEST_ID_DIGITS 8

static bool parse_hex(const char *text, uint64_t *value)
{
    size_t digits = strspn(text, "0123456789abcdefABCDEF");
    *value = strtoull(text, NULL, 16);
    return !text[digits] && digits > 0 && digits <= 2 * sizeof(*value);
}

bool id_prefix_parse(const char *text, struct id_prefix *prefix)
{
    uint64_t value;
    if (!parse_hex(text, &value))
        return false;
    unsigned missing_bits = 4 * (ID_DIGITS - strlen(text));
    *prefix = (struct id_prefix){value << missing_bits, UINT64_MAX << missing_bits};
    return true;
}

/* Without a pattern's anchors, or the brackets that a stack puts around a place. */
static char *unwrap(const char *text)
{
    char *bare = xstrdup(text + strspn(text, "^("));
    for (size_t end = strlen(bare); end > 0 && strchr(")$", bare[end - 1]);)
        bare[--end] = '\0';
    return bare;
}

struct selector selector_parse(const char *text)
{
    struct selector selector = {0};
    AUTO_FREE char *bare = unwrap(text);
    char *plus = strrchr(bare, '+');
    if (plus && starts_with(plus, "+0x") &&
        parse_hex(plus + strlen("+0x"), &selector.module_address)) {
        *plus = '\0';
        selector.module = intern(bare);
    } else if (strlen(bare) >= FEWEST_ID_DIGITS) {
        id_prefix_parse(bare, &selector.id);
    }
    return selector;
}

static bool has_prefix(uint64_t id, struct id_prefix prefix)
{
    return (id & prefix.mask) == prefix.bits;
}

static bool has_key_with_prefix(const key_vec *keys, enum key_kind kind, struct id_prefix prefix)
{
    vec_for_each (key, keys) {
        if (key->kind == kind && has_prefix(key->hash, prefix))
            return true;
    }
    return false;
}

bool has_id_with_prefix(const key_vec *keys, struct id_prefix prefix)
{
    return has_key_with_prefix(keys, KEY_ID, prefix);
}

/* One overlap's keys also tell the id of a race with many writers, or with a namesake. */
bool selects_race(const struct selector *selector, const key_vec *keys)
{
    struct id_prefix id = selector->id;
    if (!id.mask)
        return false;
    return has_id_with_prefix(keys, id) || has_key_with_prefix(keys, KEY_OBJECT, id) ||
           (!identity_is_only_id(keys) &&
            has_prefix(identity_id(keys) + identity_distinction(keys), id));
}

static bool selects_module(const struct selector *selector, const char *path)
{
    return selector->module && path &&
           (strcmp(selector->module, path) == 0 || strcmp(selector->module, basename(path)) == 0);
}

bool selects_frame(const struct selector *selector, const struct frame *frame)
{
    return selector->module_address == frame->module_address &&
           selects_module(selector, frame->module);
}

bool selects_global(const struct selector *selector, const struct global *global)
{
    return selector->module_address == global->module_address &&
           selects_module(selector, global->module);
}
