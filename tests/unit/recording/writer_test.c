/* What the writer does to the file system, above all when it fails. */
#include "recording/writer.h"

#include <signal.h>
#include <sys/resource.h>

#include "base/util.h"
#include "recording/format.h"
#include "recording/reader.h"
#include "unit/recording/sample_run.h"
#include "unit/recording/scratch.h"

static struct error *record_pid(const char *path, uint32_t pid)
{
    struct recording_writer *writer;
    TRY(recording_create(path, &(struct run_info){.pid = pid}, &writer));
    return recording_finish(writer);
}

static uint32_t pid_in(const char *path)
{
    struct run run;
    assert_ok(recording_read(path, &run));
    return run.info.pid;
}

/* Stands in for a full disk. Returns the limit to restore. */
static rlim_t limit_file_size(rlim_t bytes)
{
    struct rlimit limit;
    signal(SIGXFSZ, SIG_IGN);
    getrlimit(RLIMIT_FSIZE, &limit);
    assert_int_equal(setrlimit(RLIMIT_FSIZE, &(struct rlimit){bytes, limit.rlim_max}), 0);
    return limit.rlim_cur;
}

static void is_private_whatever_the_umask(void **state)
{
    (void)state;
    write_file("run", "readable by all", 15);
    mode_t masks[] = {0, 0777};
    for (size_t i = 0; i < ARRAY_SIZE(masks); i++) {
        mode_t saved = umask(masks[i]);
        assert_ok(record_pid("run", 1));
        umask(saved);
        assert_int_equal(status_of("run").st_mode, S_IFREG | 0600);
    }
}

static void keeps_one_earlier_recording(void **state)
{
    (void)state;
    for (uint32_t pid = 1; pid <= 3; pid++)
        assert_ok(record_pid("run", pid));
    assert_ok(recording_check_path("run"));
    assert_ok(recording_check_path("other"));
    assert_int_equal(pid_in("run"), 3);
    assert_int_equal(pid_in("run.old"), 2);
    assert_int_equal(count_files(), 2);
}

static void assert_refused(const char *path, const char *cause)
{
    size_t files = count_files();
    assert_fails_with(recording_check_path(path), cause);
    assert_fails_with(record_pid(path, 9), cause);
    assert_int_equal(count_files(), files);
}

static void replaces_only_regular_files(void **state)
{
    (void)state;
    assert_ok(record_pid("run", 1));
    assert_false(symlink("run", "link") || symlink("nothing", "dangling") || mkfifo("fifo", 0600) ||
                 mkdir("run.old", 0700));
    assert_refused("link", "symbolic link");
    assert_refused("dangling", "symbolic link");
    assert_refused("fifo", "not a regular file");
    assert_refused(".", "a directory");
    assert_refused("run", "run.old: it is a directory");
    assert_refused("missing/run", "create its directory");
    assert_refused("run/run", "Not a directory");
    assert_refused("new/", "names no file");
    assert_refused("", "names no file");
    assert_int_equal(pid_in("run"), 1);
}

static void does_not_write_through_a_hard_link(void **state)
{
    (void)state;
    assert_ok(record_pid("other", 1));
    assert_int_equal(link("other", "run"), 0);
    assert_ok(record_pid("run", 2));
    assert_int_equal(pid_in("other"), 1);
}

static void writes_to_the_null_device(void **state)
{
    (void)state;
    assert_ok(record_pid("/dev/null", 1));
    assert_true(S_ISCHR(status_of("/dev/null").st_mode));
}

static void a_full_disk_at_the_start_changes_nothing(void **state)
{
    (void)state;
    assert_ok(record_pid("run", 1));
    assert_ok(record_pid("run", 2));
    rlim_t saved = limit_file_size(20);
    struct error *error = record_pid("run", 3);
    limit_file_size(saved);
    assert_fails_with(error, "cannot write run");
    assert_int_equal(pid_in("run"), 2);
    assert_int_equal(pid_in("run.old"), 1);
    assert_int_equal(count_files(), 2);
}

static void a_full_disk_later_leaves_an_incomplete_recording(void **state)
{
    (void)state;
    struct run run = sample_run(), part;
    struct recording_writer *writer;
    assert_ok(recording_create("run", &run.info, &writer));
    assert_ok(recording_write_race(writer, &run.races.items[0]));
    rlim_t saved = limit_file_size(status_of("run").st_size + 30);
    struct error *error = recording_write_race(writer, &run.races.items[1]);
    limit_file_size(saved);
    assert_fails_with(error, "cannot write run");
    assert_fails_with(recording_write_progress(writer, &run.races, &run.stats), "earlier write");
    assert_ok(recording_finish(writer));

    assert_ok(recording_read("run", &part));
    assert_false(part.complete);
    assert_int_equal(part.races.count, 1);
    races_free(&part.races);
    races_free(&run.races);
}

static void stops_short_of_what_the_reader_refuses(void **state)
{
    (void)state;
    struct recording_writer *writer;
    assert_ok(recording_create("run", &(struct run_info){0}, &writer));
    for (uint64_t id = 0; id < RECORDING_MAX_RACES; id++)
        assert_ok(recording_write_race(writer, &(struct race){.id = id}));
    assert_fails_with(recording_write_race(writer, &(struct race){.id = UINT64_MAX}), "is full");
    assert_ok(recording_finish(writer));

    struct run run;
    assert_ok(recording_read("run", &run));
    assert_int_equal(run.races.count, RECORDING_MAX_RACES);
    races_free(&run.races);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(is_private_whatever_the_umask),
        scratch_test(keeps_one_earlier_recording),
        scratch_test(replaces_only_regular_files),
        scratch_test(does_not_write_through_a_hard_link),
        scratch_test(writes_to_the_null_device),
        scratch_test(a_full_disk_at_the_start_changes_nothing),
        scratch_test(a_full_disk_later_leaves_an_incomplete_recording),
        scratch_test(stops_short_of_what_the_reader_refuses),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
