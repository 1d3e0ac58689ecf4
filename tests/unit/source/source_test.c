#include <inttypes.h>

#include "source/source.h"
#include "unit/symbols/native_fixture.h"

static struct source_finding examine(struct image *image, struct source_query query)
{
    query.open = open_source;
    return source_examine(image, &query);
}

static const struct source_finding plain = {.atomicity = ATOMICITY_PLAIN};
static const struct source_finding atomic = {.atomicity = ATOMICITY_ATOMIC};

static struct source_finding doubted(enum doubt doubt)
{
    return (struct source_finding){.doubt = doubt};
}

/* Has objdump find the function's stores to anywhere but the stack, and checks each. */
static void expect_stores(struct image *image, const char *name, struct source_finding expected)
{
    const struct function *function = function_named(image, name);
    AUTO_FREE char *command = xasprintf(
        "objdump -Mintel --no-show-raw-insn -d --start-address=%" PRIu64 " --stop-address=%" PRIu64
        " $OUT/program | grep -E ':\\s+(mov|movsd|add|sub|inc|dec|or|xchg) +[A-Z]+ PTR' |"
        "grep -vE 'PTR .r[sb]p'",
        function->start, function->start + function->size);
    FILE *listing = popen(command, "r");
    assert_non_null(listing);
    int count = 0;
    for (char line[256]; fgets(line, sizeof(line), listing); count++) {
        const char *comment = strchr(line, '#');
        struct source_query query = {
            .instruction = strtoull(line, NULL, 16),
            .data = comment ? strtoull(comment + 1, NULL, 16) : 0,
        };
        if (strcmp(name, "plain_cell") != 0) /* any other read is plain only by its name */
            assert_int_not_equal(examine(image, query).atomicity, ATOMICITY_PLAIN);
        query.is_write = true;
        query.is_update = strstr(name, "update") != NULL;
        struct source_finding found = examine(image, query);
        if (found.atomicity != expected.atomicity || found.doubt != expected.doubt ||
            found.may_be_invented != expected.may_be_invented)
            fail_msg("%s: atomicity %d and doubt %d at %s", name, found.atomicity, found.doubt,
                     line);
    }
    pclose(listing);
    if (count == 0)
        fail_msg("%s has no store", name);
}

static void expect_built(const char *compiler, const char *name, struct source_finding expected)
{
    print_message("%s\n", compiler);
    struct image *image = build(compiler, "stores.c");
    expect_stores(image, name, expected);
    image_close(image);
}

static void expect_never_plain(struct image *image, const struct function *function)
{
    for (uint32_t offset = 0; offset < function->size; offset++) {
        struct source_query query = {.instruction = function->start + offset, .is_write = true};
        if (examine(image, query).atomicity == ATOMICITY_PLAIN)
            fail_msg("%s+%u is taken for plain", function->name, offset);
    }
}

static void check_fixture(const char *compiler, const char *fixture, int expected_functions)
{
    print_message("%s\n", compiler);
    struct image *image = build(compiler, fixture);
    size_t count;
    const struct function *functions = image_functions(image, &count);
    for (const struct function *function = functions; function < functions + count; function++) {
        const char *name = function->name ? function->name : "";
        if (starts_with(name, "plain_"))
            expect_stores(image, name, plain);
        else if (starts_with(name, "atomic_"))
            expect_stores(image, name, atomic);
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
#define C_FUNCTIONS 20

static void judges_c(void **state)
{
    (void)state;
    check_fixture("gcc -O2 -fopenmp" PROGRAM, "stores.c", C_FUNCTIONS);
    check_fixture("gcc -O0 -fopenmp" PROGRAM, "stores.c", C_FUNCTIONS);
    check_fixture("gcc -O2 -flto -rdynamic -gz" PROGRAM "-pie -fpie", "stores.c", C_FUNCTIONS);
    check_fixture("clang -O2" PROGRAM, "stores.c", C_FUNCTIONS);
    check_fixture("clang -Os" PROGRAM, "stores.c", C_FUNCTIONS);
}

#define CPP_FUNCTIONS 43

static void judges_cpp(void **state)
{
    (void)state;
    check_fixture("g++ -O2 -fno-ipa-icf" LIBRARY, "stores.cc", CPP_FUNCTIONS);
    check_fixture("g++ -Os -fno-ipa-icf -flto -gdwarf-4" LIBRARY, "stores.cc", CPP_FUNCTIONS);
    check_fixture("clang++ -std=c++17 -O2" LIBRARY, "stores.cc", CPP_FUNCTIONS);
    check_fixture("clang++ -std=c++17 -O2 -flto -fuse-ld=lld -fdebug-types-section" LIBRARY,
                  "stores.cc", CPP_FUNCTIONS);
}

static void judges_rust(void **state)
{
    (void)state;
    check_fixture("rustc -O -g -Cpanic=abort --crate-type cdylib", "stores.rs", 9);
    check_fixture("/usr/bin/rustc -O -g -Cpanic=abort --crate-type cdylib", "stores.rs", 9);
}

static void says_what_is_missing(void **state)
{
    (void)state;
    expect_built("gcc -O2" PROGRAM, "hidden_function_macro", doubted(DOUBT_MACRO));
    expect_built("gcc -O2" PROGRAM "-g0", "plain_member", doubted(DOUBT_NO_DEBUG_INFO));
    expect_built("gcc -O2" PROGRAM "-gsplit-dwarf", "plain_member", doubted(DOUBT_NO_TYPES));
    expect_built("gcc -O2" PROGRAM "-gno-column-info", "plain_member", doubted(DOUBT_NO_POSITION));
    expect_built("clang -O2" PROGRAM "-gline-tables-only", "plain_member", doubted(DOUBT_NO_TYPES));
}

#define NO_SOURCE " -fdebug-prefix-map=$PWD=/nonexistent"

static void an_unlocked_update_is_plain_only_in_a_unit_from_gcc(void **state)
{
    (void)state;
    expect_built("gcc -O2" PROGRAM NO_SOURCE, "plain_update", plain);
    expect_built("gcc -O2" PROGRAM "-g1", "plain_update", plain);
    expect_built("gcc -O2" PROGRAM "-gsplit-dwarf", "plain_update", plain);
    expect_built("gcc -O2" PROGRAM "-gsplit-dwarf -gdwarf-4", "plain_update", plain);
    expect_built("gcc -O2" PROGRAM "-g0", "plain_update", doubted(DOUBT_NO_DEBUG_INFO));
    expect_built("clang -O2" PROGRAM NO_SOURCE, "plain_update", doubted(DOUBT_NO_SOURCE));
    expect_built("gcc -O2" PROGRAM, "hidden_update_in_assembly", doubted(DOUBT_ASSEMBLY));
}

static void knows_when_gcc_may_invent_stores(void **state)
{
    (void)state;
    struct source_finding invented = {.atomicity = ATOMICITY_PLAIN, .may_be_invented = true};
    expect_built("gcc -Ofast" PROGRAM, "plain_member", invented);
    expect_built("gcc -O2 -fallow-store-data-races -flto -rdynamic" PROGRAM "-pie -fpie",
                 "plain_member", invented);
    expect_built("gcc -Ofast -fno-allow-store-data-races" PROGRAM, "plain_member", plain);
}

#define APART "clang -O2 -ffunction-sections" PROGRAM

static void doubts_a_function_that_may_be_folded(void **state)
{
    (void)state;
    struct source_finding folded = doubted(DOUBT_FOLDING);
    expect_built(APART "-fuse-ld=bfd", "plain_twin", plain);
    expect_built(APART "-fuse-ld=lld", "plain_twin", plain);
    expect_built(APART "-fuse-ld=gold", "plain_twin", plain);
    expect_built(APART "-fuse-ld=mold", "plain_twin", plain);
    expect_built(APART "-fuse-ld=lld -Wl,--icf=all", "plain_twin", folded);
    expect_built(APART "-fuse-ld=gold -Wl,--icf=all", "plain_twin", folded);
    expect_built(APART "-fuse-ld=mold -Wl,--icf=all", "plain_twin", folded);
    expect_built(APART "-fuse-ld=lld -Wl,-x", "plain_twin", folded);
    expect_built(APART "-fuse-ld=mold -Wl,-x", "plain_twin", folded);
    expect_built(APART "-fuse-ld=lld -Wl,-x -fno-function-sections", "plain_twin", plain);
}

static void distrusts_the_lines_of_discarded_code(void **state)
{
    (void)state;
    run("cd $OUT && { echo 'volatile long word;' && echo 'void discarded(void) {' &&"
        "yes '    word = 1;' | head -1000 && echo '}' && echo 'int main(void) {' &&"
        "seq -f '    __atomic_store_n(&word, %gL << 40, 0);' 20 && echo '}'; } > long.c &&"
        "gcc -O2 -g -pie -fpie -ffunction-sections -Wl,--gc-sections long.c -o program");
    struct image *image = open_scratch("program");
    expect_never_plain(image, function_named(image, "main"));
    image_close(image);
}

static void sees_an_atomic_that_dwarf_4_cannot_mark(void **state)
{
    (void)state;
    struct image *image = build("gcc -O2" PROGRAM "-gdwarf-4", "stores.c");
    expect_stores(image, "plain_member", plain);
    expect_stores(image, "hidden_assigned_member", doubted(DOUBT_STATEMENT));
    image_close(image);
}

static void distrusts_a_source_that_changed(void **state)
{
    (void)state;
    run("cp " FIXTURES "stores.c " FIXTURES "hidden.h $OUT && cd $OUT && cp -p stores.c original &&"
        "gcc -O2" PROGRAM "stores.c -o program");
    struct image *image = open_scratch("program");
    expect_stores(image, "plain_member", plain);

    const struct {
        const char *command;
        enum doubt doubt;
    } changes[] = {
        {"sed -i 's/hits += 1/hits  = 1/' stores.c && touch -r original stores.c", DOUBT_STATEMENT},
        {"sed -i 1d stores.c && touch -r original stores.c", DOUBT_STATEMENT},
        {"touch -d tomorrow stores.c", DOUBT_OTHER_SOURCE},
        {"head -c 3000000 /dev/zero | tr '\\0' ' ' >> stores.c && touch -r original stores.c",
         DOUBT_NO_SOURCE},
        {"rm stores.c", DOUBT_NO_SOURCE},
    };
    for (size_t i = 0; i < ARRAY_SIZE(changes); i++) {
        AUTO_FREE char *command =
            xasprintf("cd $OUT && cp -p original stores.c && %s", changes[i].command);
        run(command);
        expect_stores(image, "plain_member", doubted(changes[i].doubt));
    }
    image_close(image);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(judges_c),
        cmocka_unit_test(judges_cpp),
        cmocka_unit_test(judges_rust),
        cmocka_unit_test(says_what_is_missing),
        cmocka_unit_test(an_unlocked_update_is_plain_only_in_a_unit_from_gcc),
        cmocka_unit_test(knows_when_gcc_may_invent_stores),
        cmocka_unit_test(doubts_a_function_that_may_be_folded),
        cmocka_unit_test(distrusts_the_lines_of_discarded_code),
        cmocka_unit_test(sees_an_atomic_that_dwarf_4_cannot_mark),
        cmocka_unit_test(distrusts_a_source_that_changed),
    };
    return cmocka_run_group_tests(tests, scratch_create, scratch_remove);
}
