#include "model/identity.h"

#include "base/util.h"
#include "model/query.h"
#include "unit/unit.h"

#define RELEASED_ID 0x01d

/* A field's name is that of its whole, a dot and more. */
struct part {
    const char *writer, *other;
    bool both_write;
    const char *object, *file;
};

static struct race race_of(struct part part)
{
    struct race race = {.count = 1};
    identity_add(&race.keys, KEY_WRITER, identity_hash(part.writer));
    if (part.both_write)
        identity_add(&race.keys, KEY_WRITER, identity_hash(part.other));
    identity_add(&race.keys, KEY_FILE, identity_hash(part.file ?: "/src/main.go"));
    identity_add(&race.keys, KEY_ID, RELEASED_ID);
    if (part.object) {
        AUTO_FREE char *whole = xasprintf("%.*s", (int)strcspn(part.object, "."), part.object);
        identity_add(&race.keys, KEY_OBJECT, identity_hash(part.object));
        identity_add(&race.keys, KEY_PAIR,
                     identity_hash(part.writer) + identity_hash(part.other) + 1);
        identity_add(&race.keys, KEY_WHOLE, identity_hash(whole));
    }
    race.id = identity_id(&race.keys);
    return race;
}

static void add_race(struct digest *digest, const char *executable, struct race race)
{
    struct run run = {.info.executable = executable};
    vec_push(&run.races, race);
    digest_add(digest, &run);
    digest_finish(digest);
}

/* Checks that a baseline agrees with a merge. */
static bool are_one(const char *program, struct race a, const char *other_program, struct race b)
{
    struct digest first = {0}, second = {0};
    add_race(&first, program, a);
    add_race(&second, other_program, b);
    bool is_known = digest_find_same(&first, &second.findings.items->race, other_program) != NULL;
    add_race(&first, other_program, second.findings.items->race);
    second.findings.items->race = (struct race){0};
    assert_int_equal(first.findings.count, is_known ? 1 : 2);
    assert_true(is_known || first.findings.items[0].race.id != first.findings.items[1].race.id);
    digest_free(&first);
    digest_free(&second);
    return is_known;
}

#define PART(...) race_of((struct part){.writer = __VA_ARGS__})
#define IN_ONE_PROGRAM(a, b) are_one("/bin/shop", a, "/bin/shop", b)

static void a_writer_or_a_variable_makes_one_bug(void **state)
{
    (void)state;
    assert_true(IN_ONE_PROGRAM(PART("set", "get"), PART("set", "print")));
    assert_true(IN_ONE_PROGRAM(PART("set", "get", .object = "Cart.items"),
                               PART("reset", "print", .object = "Cart.items")));
    assert_true(IN_ONE_PROGRAM(PART("set", "get", .object = "Cart.items"),
                               PART("set", "print", .object = "Cart.total")));
    assert_true(IN_ONE_PROGRAM(PART("count", "print", .object = "hits"),
                               PART("count", "print", .object = "misses")));
}

static void a_reader_or_a_former_id_does_not(void **state)
{
    (void)state;
    assert_false(IN_ONE_PROGRAM(PART("set", "get"), PART("reset", "get")));
    assert_false(IN_ONE_PROGRAM(PART("unlink", "get", .object = "item.flags"),
                                PART("unlink", "tick", .object = "stats.items")));
}

static void a_name_in_another_program_is_another_bug(void **state)
{
    (void)state;
    assert_false(are_one("/bin/shop", PART("main.update", "get", .object = "hits"), "/bin/bank",
                         PART("main.update", "get", .object = "balance")));
    assert_false(are_one("/bin/shop", PART("main.update", "get"), "/bin/bank",
                         PART("main.update", "get", .file = "/bank/main.go")));
    assert_true(are_one("/bin/shop", PART("main.update", "get"), "/bin/shop-2",
                        PART("main.update", "get")));
    assert_true(are_one("/bin/shop", PART("main.update", "get", .object = "hits"), "/bin/shop-2",
                        PART("main.update", "get", .object = "hits", .file = "/moved/main.go")));
}

static void a_released_id_matches_each_bug_that_had_it_and_joins_none(void **state)
{
    (void)state;
    for (int place = 0; place < 3; place++) {
        struct digest digest = {0};
        for (int i = 0, added = 0; i < 3; i++)
            add_race(&digest, "/bin/shop",
                     i == place ? (struct race){.id = RELEASED_ID}
                                : PART(added++ ? "shard" : "backoff", "get"));
        assert_int_equal(digest.findings.count, 2);
        assert_int_equal(digest_find(&digest, identity_hash("shard"))->race.id,
                         identity_hash("shard"));
        assert_non_null(digest_find(&digest, RELEASED_ID));
        digest_free(&digest);
    }
    assert_true(
        are_one("/bin/old", (struct race){.id = RELEASED_ID}, "/bin/new", PART("shard", "get")));
}

static void neither_the_order_nor_the_split_into_runs_matters(void **state)
{
    (void)state;
    struct part parts[] = {
        {"a", "get", .object = "Cart.items"},
        {"b", "print", .object = "Cart.items"},
        {"c", "b", .both_write = true},
        {"c", .other = "get"},
        {"d", .other = "get"},
        {"e", .other = "get"},
        {"d", "e", .both_write = true},
        {"f", .other = "get"},
    };
    for (uint64_t round = 0, seed = 1; round < 200; round++) {
        struct digest digest = {0};
        struct run run = {0};
        for (size_t left = ARRAY_SIZE(parts); left; left--) {
            size_t chosen = random_next(&seed) % left;
            struct part part = parts[chosen];
            parts[chosen] = parts[left - 1];
            parts[left - 1] = part;
            vec_push(&run.races, race_of(part));
            if (left == 1 || random_next(&seed) % 3 == 0) {
                digest_add(&digest, &run);
                run = (struct run){0};
            }
        }
        digest_finish(&digest);
        assert_int_equal(digest.findings.count, 3);
        const struct race *cart = &digest_find(&digest, identity_hash("a"))->race;
        assert_int_equal(cart->id, identity_hash("Cart.items"));
        assert_int_equal(cart->count, 4);
        assert_int_equal(digest_find(&digest, identity_hash("d"))->race.id,
                         identity_hash("d") + identity_hash("e"));
        digest_free(&digest);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_writer_or_a_variable_makes_one_bug),
        cmocka_unit_test(a_reader_or_a_former_id_does_not),
        cmocka_unit_test(a_name_in_another_program_is_another_bug),
        cmocka_unit_test(a_released_id_matches_each_bug_that_had_it_and_joins_none),
        cmocka_unit_test(neither_the_order_nor_the_split_into_runs_matters),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
