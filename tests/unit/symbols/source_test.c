#include "native_fixture.h"
#include "symbols/source.h"

static enum source_evidence evidence(struct image *image, uint64_t address, uint64_t data,
                                     bool is_write)
{
    return source_evidence_at(image,
                              &(struct source_query){address, data, is_write, open_source, NULL});
}

/* Has objdump find the function's stores to anywhere but the stack, and checks each. */
static void expect_stores(struct image *image, const char *name, enum source_evidence expected)
{
    AUTO_FREE char *command =
        xasprintf("objdump -Mintel --no-show-raw-insn --disassemble=%s $OUT/program | "
                  "grep -E ':\\s+(mov|add|sub|inc|dec|xchg) +[A-Z]+ PTR' | grep -vE 'PTR .r[sb]p'",
                  name);
    FILE *listing = popen(command, "r");
    assert_non_null(listing);
    int count = 0;
    for (char line[256]; fgets(line, sizeof(line), listing); count++) {
        const char *comment = strchr(line, '#');
        uint64_t address = strtoull(line, NULL, 16);
        uint64_t data = comment ? strtoull(comment + 1, NULL, 16) : 0;
        enum source_evidence found = evidence(image, address, data, true);
        if (found != expected)
            fail_msg("%s: %d, not %d, at %s", name, found, expected, line);
        assert_int_not_equal(evidence(image, address, data, false), SOURCE_PLAIN);
    }
    pclose(listing);
    if (count == 0)
        fail_msg("%s has no store", name);
}

static void expect_never_plain(struct image *image, const struct function *function)
{
    for (uint32_t offset = 0; offset < function->size; offset++)
        if (evidence(image, function->start + offset, 0, true) == SOURCE_PLAIN)
            fail_msg("%s+%u is taken for plain", function->name, offset);
}

static void check_fixture(const char *compiler, const char *fixture, int expected_functions)
{
    struct image *image = build(compiler, fixture);
    size_t count;
    const struct function *functions = image_functions(image, &count);
    for (const struct function *function = functions; function < functions + count; function++) {
        const char *name = function->name ? function->name : "";
        if (starts_with(name, "plain_"))
            expect_stores(image, name, SOURCE_PLAIN);
        else if (starts_with(name, "atomic_"))
            expect_stores(image, name, SOURCE_ATOMIC);
        else if (starts_with(name, "hidden_"))
            expect_never_plain(image, function);
        else
            continue;
        expected_functions--;
    }
    assert_int_equal(expected_functions, 0);
    image_close(image);
}

#define LIBRARY " -g -shared -fPIC -Wl,-Bsymbolic "
#define PROGRAM " -g -no-pie -fno-pie -nostartfiles -Wl,-e,plain_loop "
#define C_FUNCTIONS 18

static void judges_c(void **state)
{
    (void)state;
    check_fixture("gcc -O2 -fopenmp" PROGRAM, "stores.c", C_FUNCTIONS);
    check_fixture("gcc -O0 -fopenmp" PROGRAM, "stores.c", C_FUNCTIONS);
    check_fixture("gcc -O2 -flto -rdynamic -gz" PROGRAM "-pie -fpie", "stores.c", C_FUNCTIONS);
    check_fixture("clang -O2" PROGRAM, "stores.c", C_FUNCTIONS);
    check_fixture("clang -Os" PROGRAM, "stores.c", C_FUNCTIONS);
}

static void judges_cpp(void **state)
{
    (void)state;
    check_fixture("g++ -O2" LIBRARY, "stores.cc", 3);
    check_fixture("clang++ -O2" LIBRARY, "stores.cc", 3);
}

static void judges_rust(void **state)
{
    (void)state;
    check_fixture("rustc -O -g -Cpanic=abort --crate-type cdylib", "stores.rs", 2);
}

static void knows_nothing_without_enough_debug_information(void **state)
{
    (void)state;
    const char *compilers[] = {"gcc -O2" PROGRAM "-g0", "clang -O2" PROGRAM "-gline-tables-only",
                               "gcc -O2 -gno-column-info" PROGRAM};
    for (size_t i = 0; i < ARRAY_SIZE(compilers); i++) {
        struct image *image = build(compilers[i], "stores.c");
        expect_stores(image, "plain_member", SOURCE_UNKNOWN);
        image_close(image);
    }
}

static void sees_an_atomic_that_dwarf_4_cannot_mark(void **state)
{
    (void)state;
    struct image *image = build("gcc -O2" PROGRAM "-gdwarf-4", "stores.c");
    expect_stores(image, "plain_member", SOURCE_PLAIN);
    expect_stores(image, "hidden_assigned_member", SOURCE_UNKNOWN);
    image_close(image);
}

static void distrusts_a_source_that_changed(void **state)
{
    (void)state;
    run("cp " FIXTURES "stores.c " FIXTURES "hidden.h $OUT && cd $OUT && cp -p stores.c original &&"
        "gcc -O2" PROGRAM "stores.c -o program");
    struct image *image = open_scratch("program");
    expect_stores(image, "plain_member", SOURCE_PLAIN);

    const char *changes[] = {
        "touch -d tomorrow stores.c",
        "sed -i 's/hits += 1/hits  = 1/' stores.c && touch -r original stores.c",
        "sed -i 1d stores.c && touch -r original stores.c",
        "head -c 3000000 /dev/zero | tr '\\0' ' ' >> stores.c && touch -r original stores.c",
        "rm stores.c",
    };
    for (size_t i = 0; i < ARRAY_SIZE(changes); i++) {
        AUTO_FREE char *command = xasprintf("cd $OUT && cp -p original stores.c && %s", changes[i]);
        run(command);
        expect_stores(image, "plain_member", SOURCE_UNKNOWN);
    }
    image_close(image);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(judges_c),
        cmocka_unit_test(judges_cpp),
        cmocka_unit_test(judges_rust),
        cmocka_unit_test(knows_nothing_without_enough_debug_information),
        cmocka_unit_test(sees_an_atomic_that_dwarf_4_cannot_mark),
        cmocka_unit_test(distrusts_a_source_that_changed),
    };
    return cmocka_run_group_tests(tests, scratch_create, scratch_remove);
}
