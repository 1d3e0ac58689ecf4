#include "program/coverage_file.h"

#include "base/util.h"
#include "unit/recording/scratch.h"

static struct coverage_folder here = {.path = "."};

static void write_marks(const char *build_id, size_t count)
{
    mark_vec marks = {0};
    while (marks.count < count)
        vec_push(&marks, (struct mark){0x1000 + marks.count, MARK_HOLDS, 7});
    coverage_file_write(&here, build_id, &marks);
    assert_ok(here.error);
    vec_free(&marks);
}

static size_t count_marks(const char *build_id)
{
    mark_vec marks = coverage_file_read(&here, build_id);
    free(marks.items);
    return marks.count;
}

/* Later releases must open these very bytes. */
static void version_1_opens(void **state)
{
    (void)state;
    static const char bytes[] = "RWCOVER\0\1\0\0\0\x76\xe0\xff\xa1"
                                "\0\x10\0\0\0\0\0\0\x11\0\0\0\7\0\0\0";
    write_file("ab.coverage", bytes, sizeof(bytes) - 1);
    mark_vec marks = coverage_file_read(&here, "ab");
    assert_int_equal(marks.count, 1);
    assert_memory_equal(marks.items, (&(struct mark){0x1000, MARK_HOLDS, 7}), sizeof(struct mark));
    vec_free(&marks);
}

static void any_damage_empties_a_file(void **state)
{
    (void)state;
    uint8_t bytes[256];
    write_marks("ab", 3);
    assert_int_equal(count_marks("ab"), 3);
    size_t size = read_file("ab.coverage", bytes, sizeof(bytes));
    for (size_t at = 0; at < size; at++) {
        write_file("ab.coverage", bytes, at);
        assert_int_equal(count_marks("ab"), 0);
        bytes[at] ^= 1 << at % 8;
        write_file("ab.coverage", bytes, size);
        assert_int_equal(count_marks("ab"), 0);
        bytes[at] ^= 1 << at % 8;
    }
    write_file("cd.coverage", bytes, size);
    assert_int_equal(count_marks("cd"), 0);
}

static void links_and_pipes_are_replaced_unread(void **state)
{
    (void)state;
    write_file("precious", "x", 1);
    assert_int_equal(symlink("precious", "ab.coverage") | mkfifo("cd.coverage", 0600), 0);
    assert_int_equal(count_marks("ab") + count_marks("cd"), 0);
    write_marks("ab", 1);
    write_marks("cd", 1);
    assert_int_equal(count_marks("ab") + count_marks("cd"), 2);
    assert_int_equal(status_of("precious").st_size, 1);
}

static void a_file_and_the_folder_are_bounded(void **state)
{
    (void)state;
    write_file("notes.coverage", "", 0);
    assert_int_equal(utimensat(AT_FDCWD, "notes.coverage", (struct timespec[2]){0}, 0), 0);
    for (int i = 1; i <= MOST_COVERAGE_FILES; i++) {
        AUTO_FREE char *name = xasprintf("%04d.coverage", i);
        write_file(name, "", 0);
        assert_int_equal(utimensat(AT_FDCWD, name, (struct timespec[2]){{i, 0}, {i, 0}}, 0), 0);
    }
    write_marks("ab", MOST_MARKS + 1);
    assert_int_equal(count_marks("ab"), MOST_MARKS);
    assert_true(status_of("ab.coverage").st_size <= 1 << 20);
    assert_int_equal(count_files(), MOST_COVERAGE_FILES + 1);
    assert_int_equal(access("0001.coverage", F_OK), -1);
    assert_int_equal(access("notes.coverage", F_OK), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(version_1_opens),
        scratch_test(any_damage_empties_a_file),
        scratch_test(links_and_pipes_are_replaced_unread),
        scratch_test(a_file_and_the_folder_are_bounded),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
