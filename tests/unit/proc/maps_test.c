#include "proc/maps.h"

#include "unit/proc/child.h"

#define ODD_NAME "two words\nand a line"
#define PAGE 4096

static struct process *process;
static mapping_vec mappings;
static char *code; /* in the child */

static int clean_up(void **state)
{
    (void)state;
    process_close(process);
    process = NULL;
    vec_free(&mappings);
    end_child();
    return 0;
}

static char *map(const char *name, int protection, int flags)
{
    AUTO_CLOSE int fd = open(name, O_RDONLY);
    return mmap(NULL, 2 * PAGE, protection, flags, fd, PAGE);
}

static struct mapping *mapping_at(uint64_t start)
{
    vec_for_each (mapping, &mappings)
        if (mapping->start == start)
            return mapping;
    return NULL;
}

static struct mapping *read_maps_of(void (*body)(void))
{
    shell("rm -f code && echo original >code && cp code '" ODD_NAME "'");
    spawn(body);
    uint64_t first = hear();
    assert_ok(process_open(child, 0, &process));
    assert_ok(maps_read_code(process, &mappings));
    assert_non_null(mapping_at(first));
    return mapping_at(first);
}

static void assert_opens_original(const struct mapping *mapping)
{
    AUTO_CLOSE int fd = -1;
    char text[16] = {0};
    assert_ok(maps_open_file(process, mapping, &fd));
    assert_true(read(fd, text, sizeof(text) - 1) > 0);
    assert_string_equal(text, "original\n");
}

static void map_every_kind(void)
{
    char *areas[] = {
        map(ODD_NAME, PROT_READ | PROT_EXEC, MAP_PRIVATE),
        map("code", PROT_READ | PROT_EXEC, MAP_SHARED),
        map("code", PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE),
        map("code", PROT_READ, MAP_PRIVATE),
        map("code", PROT_READ | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS),
    };
    for (size_t i = 0; i < ARRAY_SIZE(areas); i++)
        say((long)areas[i]);
}

TEST(lists_executable_files_only)
{
    const struct mapping *plain = read_maps_of(map_every_kind);
    AUTO_FREE char *path = realpath(ODD_NAME, NULL);
    assert_string_equal(plain->path, path);
    assert_int_equal(plain->end - plain->start, 2 * PAGE);
    assert_int_equal(plain->file_offset, PAGE);
    assert_true(plain->patchable);
    assert_false(mapping_at(hear())->patchable);
    assert_false(mapping_at(hear())->patchable);
    assert_null(mapping_at(hear()));
    assert_null(mapping_at(hear()));
    for (size_t i = 1; i < mappings.count; i++)
        assert_true(mappings.items[i - 1].end <= mappings.items[i].start);
}

static void map_code(void)
{
    code = map("code", PROT_READ | PROT_EXEC, MAP_PRIVATE);
    say((long)code);
}

TEST(opens_a_file_that_was_replaced)
{
    uint64_t start = read_maps_of(map_code)->start;
    shell("rm code && echo impostor >code");
    assert_ok(maps_read_code(process, &mappings));
    assert_true(ends_with(mapping_at(start)->path, "/code"));
    assert_opens_original(mapping_at(start));
}

static void map_in_jail_then_shrink(void)
{
    if (chroot(".") != 0)
        _exit(1);
    map_code();
    await_cue();
    say(munmap(code + PAGE, PAGE));
}

TEST(falls_back_on_the_path_but_not_for_another_file)
{
    const struct mapping *mapping = read_maps_of(map_in_jail_then_shrink);
    assert_string_equal(mapping->path, "/code");
    say(0);
    assert_int_equal(hear(), 0);
    assert_opens_original(mapping);

    shell("rm code && echo impostor >code");
    int fd;
    assert_fails_with(maps_open_file(process, mapping, &fd), "deleted or replaced");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CASE(lists_executable_files_only),
        CASE(opens_a_file_that_was_replaced),
        CASE(falls_back_on_the_path_but_not_for_another_file),
    };
    return cmocka_run_group_tests(tests, enter_scratch, remove_scratch);
}
