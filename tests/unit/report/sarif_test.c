#include <jansson.h>
#include <unistd.h>

#include "base/util.h"
#include "report/sarif_result.h"
#include "unit/recording/sample_run.h"
#include "unit/unit.h"

static void paths_become_uris(void **state)
{
    static const struct {
        const char *root, *path, *uri;
        bool is_inside;
    } cases[] = {
        {"/src", "/src/a/b.c", "a/b.c", true},
        {"/src//./", "/src/build/../a.c", "a.c", true},
        {"/", "/src/a.c", "src/a.c", true},
        {"/src", "/src2/a.c", "file:///src2/a.c", false},
        {"/src", "/src/../../etc/a.c", "file:///etc/a.c", false},
        {"/src", "/src", "file:///src", false},
        {"/src", "net/http/server.go", "net/http/server.go", false},
        {"/src", "/src/c:/é #?%.c", "c%3A/%C3%A9%20%23%3F%25.c", true},
        {"example.com/shop", "example.com/shop/cart.go", "cart.go", true},
        {".", "/usr/a.c", "a.c", true},
        {".", "./lib/a.c", "lib/a.c", true},
        {"../opt", "/opt/a.c", "a.c", true},
        {NULL, "/usr/a.c", "file:///usr/a.c", false},
        {NULL, "//host/a.c", "file:///host/a.c", false},
        {NULL, "lib/a.c", "lib/a.c", true},
        {NULL, "a/../../../b.c", "../../b.c", false},
        {NULL, "", ".", false},
    };
    (void)state;
    assert_int_equal(chdir("/usr"), 0);
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        struct source_root root = source_root_of(cases[i].root);
        AUTO_FREE char *uri = sarif_uri_of_source(&root, cases[i].path);
        assert_string_equal(uri, cases[i].uri);
        assert_int_equal(source_root_holds(&root, cases[i].path), cases[i].is_inside);
        source_root_free(&root);
    }
}

static void no_path_inside_the_root_leads_out_of_it(void **state)
{
    static const char *const pieces[] = {"/", "/", "..", ".", "src", "a", ":", "%2E", "\\", "\xff"};
    (void)state;
    uint64_t seed = 6;
    struct source_root root = source_root_of("/src");
    size_t inside = 0;
    for (int round = 0; round < 20000; round++) {
        char path[64], *end = stpcpy(path, "/src/");
        for (uint64_t length = random_next(&seed) % 12; length > 0; length--)
            end = stpcpy(end, pieces[random_next(&seed) % ARRAY_SIZE(pieces)]);
        AUTO_FREE char *uri = sarif_uri_of_source(&root, path);
        if (!source_root_holds(&root, path)) {
            assert_true(starts_with(uri, "file:///"));
            continue;
        }
        AUTO_FREE char *framed = xasprintf("/%s/", uri);
        assert_false(strstr(framed, "/../") || strstr(framed, "//") || strpbrk(uri, ":\\\xff"));
        inside++;
    }
    assert_true(inside > 1000);
    source_root_free(&root);
}

/* Takes the race. The caller frees the text. */
static char *first_location(struct race race, const char *folder)
{
    struct run run = {0};
    vec_push(&run.races, race);
    struct digest digest = {0};
    digest_add(&digest, &run);
    digest_finish(&digest);
    struct source_root root = source_root_of(folder);

    json_t *result = sarif_result(&digest, digest.findings.items, &root);
    const char *uri;
    int line = 0;
    assert_int_equal(json_unpack(result, "{s[{s{s{ss} s?{si}}}]}", "locations", "physicalLocation",
                                 "artifactLocation", "uri", &uri, "region", "startLine", &line),
                     0);
    char *text = xasprintf("%s:%d", uri, line);
    json_decref(result);
    source_root_free(&root);
    digest_free(&digest);
    return text;
}

static void the_place_does_not_depend_on_which_thread_was_held(void **state)
{
    (void)state;
    for (int held = 0; held < 2; held++) {
        struct race race = sample_go_race();
        race.accesses[0].kind = ACCESS_WRITE;
        const struct access accesses[] = {race.accesses[0], race.accesses[1]};
        race.accesses[0] = accesses[!held];
        race.accesses[1] = accesses[held];
        AUTO_FREE char *place = first_location(race, "/src");
        assert_string_equal(place, "cart.go:12");
    }
}

static void a_read_in_the_repository_goes_before_a_write_outside(void **state)
{
    (void)state;
    struct race race = sample_go_race();
    vec_for_each (frame, &race.accesses[1].stack)
        frame->file = "/go/pkg/mod/cart.go";
    AUTO_FREE char *place = first_location(race, "/src");
    assert_string_equal(place, "main.go:30");
}

static void a_race_without_stacks_still_has_a_place(void **state)
{
    (void)state;
    AUTO_FREE char *place = first_location((struct race){.count = 1}, NULL);
    assert_string_equal(place, "unknown:0");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(paths_become_uris),
        cmocka_unit_test(no_path_inside_the_root_leads_out_of_it),
        cmocka_unit_test(the_place_does_not_depend_on_which_thread_was_held),
        cmocka_unit_test(a_read_in_the_repository_goes_before_a_write_outside),
        cmocka_unit_test(a_race_without_stacks_still_has_a_place),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
