#include "model/identity.h"

#include <zlib.h>

#include "base/util.h"

/* Sets of kinds. */
#define KIND(name) (1U << KEY_##name)
#define GIVING_ID (KIND(WRITER) | KIND(GLOBAL))
#define JOINING (GIVING_ID | KIND(OBJECT) | KIND(LINK) | KIND(ADDRESS))

/* Released ids are made of this, so it can never change. */
uint64_t identity_hash(const char *text)
{
    const Bytef *bytes = (const Bytef *)text;
    uint64_t state =
        (uint64_t)crc32_z(0, bytes, strlen(text)) << 32 | adler32_z(1, bytes, strlen(text));
    return random_next(&state);
}

static bool is_of(const struct identity_key *key, unsigned kinds)
{
    return kinds >> key->kind & 1;
}

static size_t count_of(const key_vec *keys, unsigned kinds)
{
    size_t count = 0;
    vec_for_each (key, keys)
        count += is_of(key, kinds);
    return count;
}

static const struct identity_key *least_of(const key_vec *keys, enum key_kind kind)
{
    vec_for_each (key, keys) {
        if (key->kind == kind)
            return key;
    }
    return NULL;
}

static int compare_keys(const void *left, const void *right)
{
    const struct identity_key *a = left, *b = right;
    return COMPARE(a->kind, b->kind) ?: COMPARE(a->hash, b->hash);
}

static bool has(const key_vec *keys, struct identity_key key)
{
    return keys->count && bsearch(&key, keys->items, keys->count, sizeof(key), compare_keys);
}

static bool add(key_vec *keys, struct identity_key key)
{
    if (has(keys, key))
        return false;
    vec_push(keys, key);
    vec_sort(keys, compare_keys);
    return true;
}

bool identity_add(key_vec *keys, enum key_kind kind, uint64_t hash)
{
    return count_of(keys, 1U << kind) < IDENTITY_MAX_KEYS &&
           add(keys, (struct identity_key){kind, hash});
}

void identity_add_own_id(key_vec *keys, uint64_t id)
{
    add(keys, (struct identity_key){KEY_ID, id});
}

bool identity_is_only_id(const key_vec *keys)
{
    return !count_of(keys, GIVING_ID);
}

/* An old id may have stood for two bugs, and must not join them again. */
bool identity_merge(key_vec *keys, const key_vec *other)
{
    bool is_old = identity_is_only_id(keys), is_other_old = identity_is_only_id(other);
    if (is_old && !is_other_old)
        vec_remove_if(key, keys, key->kind != KEY_ID);
    bool has_grown = false;
    vec_for_each (key, other) {
        if (is_old || !is_other_old || key->kind == KEY_ID)
            has_grown |= identity_add(keys, key->kind, key->hash);
    }
    return has_grown;
}

/*
 * With one writer or two it is the sum of them, as it has been since the first release. Of more,
 * each run may see different ones.
 */
uint64_t identity_id(const key_vec *keys)
{
    const struct identity_key *global = least_of(keys, KEY_GLOBAL),
                              *object = least_of(keys, KEY_OBJECT);
    const struct identity_key *writer = least_of(keys, KEY_WRITER);
    size_t writers = count_of(keys, KIND(WRITER));
    if (global)
        return global->hash;
    if (writers > 2 && object)
        return object->hash;
    return writers > 1 ? writer[0].hash + writer[1].hash : writer ? writer->hash : 0;
}

uint64_t identity_distinction(const key_vec *keys)
{
    const struct identity_key *whole = least_of(keys, KEY_WHOLE), *file = least_of(keys, KEY_FILE);
    return (whole ? whole->hash : 0) + (file ? file->hash : 0);
}

static bool share(const key_vec *a, const key_vec *b, unsigned kinds)
{
    vec_for_each (key, a) {
        for (enum key_kind kind = 0; is_of(key, kinds) && kind < KEY_KIND_COUNT; kind++) {
            struct identity_key wanted = {kind, key->hash};
            if (is_of(&wanted, kinds) && has(b, wanted))
                return true;
        }
    }
    return false;
}

static bool differ(const key_vec *a, const key_vec *b, unsigned kinds)
{
    return count_of(a, kinds) && count_of(b, kinds) && !share(a, b, kinds);
}

bool identities_meet(const key_vec *a, const key_vec *b)
{
    return share(a, b, JOINING);
}

/* One missing lock may cover many variables, but then the same functions meet at each. */
static bool are_two_bugs_of_one_writer(const key_vec *a, const key_vec *b)
{
    return differ(a, b, KIND(WHOLE)) && !share(a, b, KIND(PAIR) | KIND(GLOBAL));
}

/*
 * Any program may have a `main.update`. But programs are renamed, folders move, and one function
 * may write many variables, so it takes two of these to show that a name stands for other code.
 */
static bool are_namesakes(const key_vec *a, const key_vec *b, bool programs_differ)
{
    return !(share(a, b, KIND(WRITER)) && share(a, b, KIND(WHOLE))) &&
           programs_differ + differ(a, b, KIND(FILE)) + differ(a, b, KIND(WHOLE)) >= 2;
}

bool identities_match(const key_vec *a, const key_vec *b, bool programs_differ)
{
    bool is_a_old = identity_is_only_id(a), is_b_old = identity_is_only_id(b);
    if (is_a_old || is_b_old)
        return share(a, b, KIND(ID)) || (is_a_old != is_b_old && identities_meet(a, b));
    return identities_meet(a, b) && !are_two_bugs_of_one_writer(a, b) &&
           !are_namesakes(a, b, programs_differ);
}
