#include <arpa/inet.h>
#include <dwarf.h>
#include <unistd.h>

#include "base/clock.h"
#include "native_fixture.h"
#include "symbols/dwarf/debug_info.h"
#include "symbols/dwarf/debuginfod.h"
#include "symbols/image_parts.h"

#define SPLIT                                                                        \
    "cd $OUT && objcopy --only-keep-debug program app.debug && strip program -o app" \
    " && objcopy --add-gnu-debuglink app.debug app"
#define BY_BUILD_ID(folder)                                                    \
    "cd $OUT && id=$(readelf -n app | sed -n 's/.*ID: \\(..\\)/\\1\\//p') && " \
    "install -D app.debug " folder "/.build-id/$id.debug"

static uint64_t store; /* in inner(), which is inlined into middle() and outer() */
static int opens;

/* The target's root is $OUT/root, and its program is /bin/app. */
static int open_in_target(const void *target, const char *path)
{
    (void)target;
    opens++;
    AUTO_FREE char *inside = xasprintf("%s/root%s", getenv("OUT"), path);
    return open(inside, O_RDONLY);
}

static void prepare(const char *compiler)
{
    unsetenv("DEBUGINFOD_URLS");
    run("rm -rf $OUT/* && mkdir -p $OUT/root/bin $OUT/own");
    struct image *image = build(compiler, "library.c");
    const struct function *outer = function_named(image, "outer");
    store = outer->start + outer->size - 2;
    image_close(image);
    run(SPLIT);
}

static struct image *open_app(void)
{
    static char own[256];
    static const char *const folders[] = {own};
    snprintf(own, sizeof(own), "%s/own", getenv("OUT"));
    AUTO_FREE char *path = scratch_path("app");
    struct image *image = NULL;
    assert_ok(image_open(open(path, O_RDONLY), "/bin/app", &image));
    image_set_debug_search(image, &(struct debug_search){folders, 1, open_in_target, NULL});
    return image;
}

/* Closes the image. */
static bool knows_inlined_frames(struct image *image)
{
    frame_vec frames = {0};
    image_symbolize(image, store, false, &frames);
    bool knows = frames.count == 3;
    if (knows) {
        assert_string_equal(frames.items[0].function, "inner");
        assert_int_equal(frames.items[0].line, 10);
        assert_string_equal(frames.items[2].function, "outer");
    }
    vec_free(&frames);
    image_close(image);
    return knows;
}

static void finds_each_place(void **state)
{
    (void)state;
    static const char *const placings[] = {
        "install -D $OUT/app.debug $OUT/root/bin/app.debug",
        "install -D $OUT/app.debug $OUT/root/bin/.debug/app.debug",
        "install -D $OUT/app.debug $OUT/root/usr/lib/debug/bin/app.debug",
        BY_BUILD_ID("root/usr/lib/debug"),
        BY_BUILD_ID("own"),
        "install -D $OUT/program $OUT/own/deep/down/any-name && cp $OUT/app $OUT/own",
    };
    prepare("gcc -O2 -g");
    assert_false(knows_inlined_frames(open_app()));
    for (size_t i = 0; i < ARRAY_SIZE(placings); i++) {
        run("rm -rf $OUT/root $OUT/own");
        run(placings[i]);
        assert_true(knows_inlined_frames(open_app()));
    }
}

static void takes_no_other_build(void **state)
{
    (void)state;
    prepare("gcc -O2 -g");
    run("gcc -O2 -g -Wl,--build-id=0x12345678 " FIXTURES "library.c -o $OUT/root/bin/app.debug");
    assert_false(knows_inlined_frames(open_app()));

    prepare("gcc -O2 -g -Wl,--build-id=none");
    run("cp $OUT/app.debug $OUT/root/bin");
    assert_true(knows_inlined_frames(open_app()));
    run("echo >>$OUT/root/bin/app.debug");
    assert_false(knows_inlined_frames(open_app()));
}

static void searches_late_and_finds_variables(void **state)
{
    (void)state;
    prepare("gcc -O2 -g");
    run("cp $OUT/app.debug $OUT/root/bin");
    opens = 0;
    struct image *image = open_app();
    assert_null(image_function_at(image, store)->name);
    assert_int_equal(opens, 0);

    size_t count, counters = 0;
    const struct variable *variables = image_variables(image, &count);
    for (size_t i = 0; i < count; i++)
        counters += strcmp(variables[i].name, "counter") == 0;
    assert_int_equal(counters, 1);
    assert_string_equal(image_function_at(image, store)->name, "outer");
    image_close(image);
}

static void count_base_type(Dwarf_Die *die, void *count)
{
    *(int *)count += dwarf_tag(die) == DW_TAG_base_type;
}

static int base_types_in_unit(struct image *image)
{
    struct debug_place place;
    int count = 0;
    assert_true(debug_info_place(image_debug_info(image), store, &place));
    debug_walk(&place.unit, count_base_type, &count);
    image_close(image);
    return count;
}

static void reads_supplements_only_where_it_may(void **state)
{
    (void)state;
    prepare("gcc -O2 -g");
    /* The link's path is good outside the target's root, where libdw would follow it. */
    run("cd $OUT && cp app.debug twin && dwz -m $OUT/common app.debug twin && cp app.debug "
        "root/bin");
    assert_false(knows_inlined_frames(open_app()));
    run("install -D $OUT/common $OUT/root$OUT/common");
    assert_true(knows_inlined_frames(open_app()));
    run("mv $OUT/root$OUT/common $OUT/own");
    assert_true(knows_inlined_frames(open_app()));
    assert_int_equal(base_types_in_unit(open_app()), base_types_in_unit(open_scratch("program")));
}

static void symbolizes_by_build_id_alone(void **state)
{
    (void)state;
    prepare("gcc -O2 -g -Wl,--build-id=0xabcdef01");
    const char *folder = getenv("OUT");
    struct debug_search search = {.folders = &folder, .folder_count = 1};
    assert_null(image_open_by_build_id("abcdef02", &search));
    assert_null(image_open_by_build_id("../../app", &search));
    assert_null(image_open_by_build_id("", &search));
    assert_true(knows_inlined_frames(image_open_by_build_id("abcdef01", &search)));
}

static void survives_truncation(void **state)
{
    (void)state;
    prepare("gcc -O2 -g");
    run("cp $OUT/app.debug $OUT/root/bin");
    struct image *image = open_app();
    assert_non_null(image_debug_info(image));
    run("truncate -s 0 $OUT/root/bin/app.debug $OUT/app");
    assert_int_equal(*image_bytes(image, store, 1), 0);
    assert_false(knows_inlined_frames(image));
}

static void gives_up_on_a_silent_server(void **state)
{
    (void)state;
    AUTO_CLOSE int server = socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK, 0);
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    assert_int_equal(bind(server, (void *)&address, sizeof(address)), 0);
    assert_int_equal(getsockname(server, (void *)&address, &(socklen_t){sizeof(address)}), 0);
    assert_int_equal(listen(server, 4), 0);
    AUTO_FREE char *url = xasprintf("http://127.0.0.1:%d", ntohs(address.sin_port));
    AUTO_FREE char *cache = scratch_path("cache");
    setenv("DEBUGINFOD_URLS", url, 1);
    setenv("DEBUGINFOD_CACHE_PATH", cache, 1);
    setenv("no_proxy", "127.0.0.1", 1);

    debuginfod_allow(SECOND);
    int64_t start_ns = clock_now();
    assert_int_equal(debuginfod_fetch("abcdef01"), -1);
    assert_in_range(clock_now() - start_ns, SECOND, 60 * SECOND); /* the library would wait 90 s */
    clock_sleep(2 * SECOND); /* for the abandoned fetch to leave the scratch folder */
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(finds_each_place),
        cmocka_unit_test(takes_no_other_build),
        cmocka_unit_test(searches_late_and_finds_variables),
        cmocka_unit_test(reads_supplements_only_where_it_may),
        cmocka_unit_test(symbolizes_by_build_id_alone),
        cmocka_unit_test(survives_truncation),
        cmocka_unit_test(gives_up_on_a_silent_server),
    };
    return cmocka_run_group_tests(tests, scratch_create, scratch_remove);
}
