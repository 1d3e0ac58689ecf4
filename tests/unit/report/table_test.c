#include "base/util.h"
#include "unit/report/rendering.h"

static struct digest sample_digest(void)
{
    struct run run = sample_run();
    run.races.items[1].accesses[1].variable = "Cart.items";
    struct digest digest = digest_of(&run);
    run_free(&run);
    return digest;
}

static void rows_line_up_under_their_headings(void **state)
{
    (void)state;
    struct digest digest = sample_digest();
    AUTO_FREE char *table = render(table_write, &digest, (struct format_options){0});
    assert_true(starts_with(table, "# Found 1 confirmed race and 1 possible in 30s of /srv/shop"));
    assert_true(ends_with(table, "#  Share  Count  Verdict    Id                Variable    Held   "
                                 "           Other      Module\n"
                                 "# ......  .....  .........  ................  ..........  "
                                 "................  .........  ......\n"
                                 "  92.31%     12  confirmed  fedcba9876543210  Cart.items  "
                                 "main.(*Cart).add  main.main  shop\n"
                                 "   7.69%      1  possible   0000000000000abc  -           bump   "
                                 "           reset      shop\n"));
    digest_free(&digest);
}

static void a_narrow_terminal_gets_whole_names_under_each_row(void **state)
{
    (void)state;
    struct digest digest = sample_digest();
    AUTO_FREE char *table = render(table_write, &digest, (struct format_options){.width = 70});
    assert_contains(table, "  92.31%     12  confirmed  fedcba98  Cart.items  shop\n"
                           "          held   main.(*Cart).add  cart.go:12 (inlined)\n"
                           "          other  main.main  main.go:30\n");
    digest_free(&digest);
}

static void call_graphs_show_both_stacks_and_the_doubt(void **state)
{
    (void)state;
    struct digest digest = sample_digest();
    AUTO_FREE char *table =
        render(table_write, &digest, (struct format_options){.call_graphs = true});
    assert_contains(table, "          |--held write by goroutine 18 via runtime.memmove\n"
                           "          |    main.(*Cart).add  /src/cart.go:12 (inlined)\n"
                           "          |    main.serve  /src/main.go:41\n"
                           "          |  created at\n"
                           "          |    main.main  /src/main.go:27\n"
                           "          |\n"
                           "          `--read by goroutine 1\n");
    assert_contains(table, "Not confirmed: both may be atomic");
    digest_free(&digest);
}

static void a_long_name_is_cut_between_characters_to_fit(void **state)
{
    (void)state;
    struct digest digest = sample_digest();
    digest.findings.items[0].race.accesses[1].variable =
        "ééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééé.last";
    for (unsigned width = 1; width < 200; width++) {
        AUTO_FREE char *table =
            render(table_write, &digest, (struct format_options){.width = width});
        const char *row = strstr(table, "  92.31%");
        unsigned characters = 0;
        for (const char *byte = row; *byte != '\n'; byte++)
            characters += (*byte & 0xc0) != 0x80;
        assert_in_range(characters, 1, MAX(width, 54));
        assert_contains(row, "é.last  ");
        assert_null(strstr(row, "..\xa9"));
    }
    digest_free(&digest);
}

static void names_from_the_target_stay_text(void **state)
{
    (void)state;
    const char *name = "\x1b[2J\xff\nWARNING";
    struct frame frame = {.function = name, .file = name, .module = name};
    struct run run = sample_run();
    run.info = (struct run_info){name, name, name, name, name, name, .pid = 1};
    struct access *held = &run.races.items[0].accesses[1];
    held->variable = held->via = run.races.items[0].reason = name;
    held->stack.items[0] = frame;
    vec_push(&run.variables, (struct shared_variable){.variable = name});
    shared_variable_add_accessor(run.variables.items, &(struct accessor){frame, ACCESS_WRITE});

    struct digest digest = {0};
    digest_add(&digest, &run);
    for (int round = 0; round < 2; round++) {
        digest_finish(&digest);
        for (unsigned variant = 0; variant < 8; variant++) {
            struct format_options options = {
                .shared = variant & 1, .call_graphs = variant & 2, .width = variant & 4 ? 80 : 0};
            format_writer *writers[] = {table_write, text_write, json_write};
            for (size_t i = 0; i < ARRAY_SIZE(writers); i++) {
                AUTO_FREE char *text = render(writers[i], &digest, options);
                assert_null(strpbrk(text, "\x1b\xff"));
                assert_null(strstr(text, "\nWARNING\n"));
                assert_contains(text, "x0aWARNING");
            }
        }
        run = sample_run();
        digest_add(&digest, &run);
    }
    digest_free(&digest);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(rows_line_up_under_their_headings),
        cmocka_unit_test(a_narrow_terminal_gets_whole_names_under_each_row),
        cmocka_unit_test(call_graphs_show_both_stacks_and_the_doubt),
        cmocka_unit_test(a_long_name_is_cut_between_characters_to_fit),
        cmocka_unit_test(names_from_the_target_stay_text),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
