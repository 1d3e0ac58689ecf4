#include "analysis/race_keys.h"

#include "analysis/in_library.h"
#include "analysis/stacks.h"
#include "base/util.h"

static uint64_t mixed(uint64_t hash, uint64_t number)
{
    uint64_t state = hash + number;
    return random_next(&state);
}

/* Code without names has only its place in the file to go by. */
uint64_t race_key_of_function(const struct frame *frame)
{
    if (frame->function)
        return identity_hash(frame->function);
    return mixed(identity_hash(basename(frame->module ?: "")),
                 frame->module_address - frame->function_offset);
}

/* The first release went by the innermost functions that write, whoever's they were. */
static uint64_t released_id(const struct access accesses[2], const struct key_clues clues[2])
{
    uint64_t writers[2] = {0};
    for (int side = 0; side < 2; side++) {
        const char *dropped = clues[side].library_function;
        if (accesses[side].kind == ACCESS_WRITE)
            writers[side] =
                dropped ? identity_hash(dropped) : race_key_of_function(accesses[side].stack.items);
    }
    return writers[0] == writers[1] ? writers[0] : writers[0] + writers[1];
}

/* Where the fix would go: not in a standard library, unless the stack has nothing else. */
static const struct frame *own_frame(const struct access *access)
{
    vec_for_each (frame, &access->stack) {
        if (!in_library_is_standard(frame))
            return frame;
    }
    return access_top(access);
}

/* Every generator has the same fields, so a library's types tell no two of them apart. */
static bool add_object(key_vec *keys, const struct access *access,
                       const struct description *variable)
{
    bool is_own = !access->via && own_frame(access) == access_top(access);
    if (!variable->object || !(is_own || variable->is_global))
        return false;
    const char *file = access->stack.items[stack_function_end(&access->stack, 0) - 1].file;
    bool has_namesakes = variable->is_static && !access->goroutine;
    identity_add(keys, KEY_WHOLE, identity_hash(variable->whole));
    identity_add(keys, strpbrk(variable->object, "[+") ? KEY_LINK : KEY_OBJECT,
                 identity_hash(variable->object) +
                     (has_namesakes ? identity_hash(basename(file ?: "")) : 0));
    return true;
}

static void add_writer(key_vec *keys, const struct frame *writer, bool has_global)
{
    /* A stripped function may have any number of others inlined in it. */
    if (!has_global || writer->function)
        identity_add(keys, KEY_WRITER, race_key_of_function(writer));
    if (writer->file)
        identity_add(keys, KEY_FILE, identity_hash(writer->file));
}

key_vec race_keys_of(const struct access accesses[2], const struct key_clues clues[2])
{
    key_vec keys = {0};
    const struct access *held = &accesses[1];
    uint64_t pair = 0;
    bool has_object = false;
    for (int side = 0; side < 2; side++) {
        const struct access *access = &accesses[side];
        const struct frame *own = own_frame(access);
        bool writes = access->kind == ACCESS_WRITE || clues[side].will_write;
        if (writes)
            add_writer(&keys, own, clues[0].global || clues[1].global);
        if (writes && clues[side].library_function)
            identity_add(&keys, KEY_ID, identity_hash(clues[side].library_function));
        if (clues[side].global)
            identity_add(&keys, KEY_GLOBAL, clues[side].global);
        has_object |= add_object(&keys, access, &clues[side].variable);
        pair += race_key_of_function(own);
        /* Memory is reused, but seldom for another bug of the same function. */
        uint64_t user = held->global.module ? 0 : race_key_of_function(own);
        identity_add(&keys, KEY_ADDRESS, mixed(user, held->address));
    }
    if (has_object)
        identity_add(&keys, KEY_PAIR, mixed(pair, 0));
    identity_add(&keys, KEY_ID, released_id(accesses, clues));
    identity_add(&keys, KEY_ID, identity_id(&keys));
    return keys;
}

void race_keys_add_late(struct race *race, const struct key_clues clues[2])
{
    if (!race->accesses[0].stack.count || !race->accesses[1].stack.count)
        return;
    key_vec now = race_keys_of(race->accesses, clues);
    vec_for_each (key, &now) {
        if (key->kind == KEY_WRITER || key->kind == KEY_OBJECT || key->kind == KEY_LINK)
            identity_add(&race->keys, KEY_LINK, key->hash);
        else if (key->kind == KEY_WHOLE || key->kind == KEY_PAIR)
            identity_add(&race->keys, key->kind, key->hash);
    }
    vec_free(&now);
}
