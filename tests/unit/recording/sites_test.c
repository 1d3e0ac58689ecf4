/* The records of --recheck and --explain, and a file of joined recordings. */
#include "base/intern.h"
#include "base/util.h"
#include "recording/bundle.h"
#include "recording/writer.h"
#include "unit/recording/scratch.h"

static const struct logged_entry entries[] = {{0xffff00401000, LOGGED_FUNCTION},
                                              {0xffff00401000, LOGGED_PROBED_STORE},
                                              {0xffff00501000, LOGGED_UNSAFE_FUNCTION}};

static struct frame frame(void)
{
    return (struct frame){
        .function = intern("set"), .file = intern("a.c"), .line = 7, .module_address = 0x401008};
}

static struct recheck_side side(void)
{
    return (struct recheck_side){ACCESS_WRITE, frame(),   true,       .sites = 1,
                                 .line = 9,    .runs = 3, .holds = 4, .waits = 5};
}

static void write_part(int part, uint32_t pid, bool is_finished)
{
    struct logged_site site = {frame(), true, true, true, true, true, .runs = 2, .holds = 6};
    struct site_log log = {"/srv/app",
                           "abcd",
                           {(struct logged_entry *)entries, ARRAY_SIZE(entries), 0},
                           {&site, 1, 0}};
    struct recheck recheck = {.sides[1] = side(), .race_id = 8, .verdict = VERDICT_CONFIRMED};
    struct race race = {.id = 8, .accesses[0].latest_test = "TestSet"};
    struct recording_writer *writer;
    assert_ok(recording_create_in(part, "part", &(struct run_info){.pid = pid}, &writer));
    assert_ok(recording_write_race(writer, &race));
    assert_ok(recording_write_rechecks(writer, &(recheck_vec){&recheck, 1, 0}));
    assert_ok(recording_write_site_log(writer, &log));
    off_t size = lseek(part, 0, SEEK_CUR);
    assert_ok(recording_finish(writer));
    if (!is_finished)
        assert_int_equal(ftruncate(part, size), 0);
}

struct seen {
    unsigned pids, complete, logs;
};

static void check_run(void *context, struct run *run)
{
    struct seen *seen = context;
    seen->pids += run->info.pid;
    seen->complete += run->complete;
    assert_string_equal(run->races.items[0].accesses[0].latest_test, "TestSet");
    assert_int_equal(run->rechecks.count, 1);
    const struct recheck *recheck = run->rechecks.items;
    const struct recheck_side *read = &recheck->sides[1], written = side();
    assert_int_equal(recheck_result(recheck), RECHECK_STILL_THERE);
    assert_false(recheck_side_is_known(&recheck->sides[0]));
    assert_true(read->kind == written.kind && read->is_found &&
                frame_same_place(&read->frame, &written.frame));
    assert_true(read->sites == 1 && read->line == 9 && read->runs == 3 && read->holds == 4 &&
                read->waits == 5);
    run_free(run);
}

static void check_log(void *context, const struct site_log *log)
{
    ((struct seen *)context)->logs++;
    assert_string_equal(log->module, "/srv/app");
    assert_string_equal(log->identity, "abcd");
    assert_int_equal(log->entries.count, ARRAY_SIZE(entries));
    for (size_t i = 0; i < ARRAY_SIZE(entries); i++)
        assert_true(log->entries.items[i].address == entries[i].address &&
                    log->entries.items[i].kind == entries[i].kind);
    const struct logged_site *site = log->sites.items;
    assert_true(site->frame.function == frame().function && site->frame.line == 7 &&
                site->frame.module_address == 0x401008);
    assert_true(site->is_load && site->is_shared && site->has_raced && site->is_private &&
                site->is_retired);
    assert_true(site->runs == 2 && site->holds == 6);
}

static void refuse(void *context, enum recording_fault fault, struct error *error)
{
    (void)context, (void)fault;
    assert_ok(error);
}

/* Process 1 has ended, and 2 has not. */
static void assert_holds_both(const char *path)
{
    struct seen seen = {0};
    recording_read_each(path, &(struct recording_visitor){check_run, refuse, &seen, check_log});
    assert_true(seen.pids == 1 + 2 && seen.complete == 1 && seen.logs == 2);
}

static void a_bundle_has_the_parts_that_have_ended_and_those_that_go_on(void **state)
{
    (void)state;
    write_file("tree", "earlier", strlen("earlier"));
    struct bundle bundle = {.path = "tree"};
    int ended, live, empty, left_out;
    int *const parts[] = {&live, &empty, &left_out, &ended};
    for (size_t i = 0; i < ARRAY_SIZE(parts); i++)
        assert_ok(bundle_open_part(&bundle, parts[i]));
    assert_ok(bundle_save(&bundle, -1));
    write_part(ended, 1, true);
    write_part(live, 2, false);
    write_part(left_out, 4, true);
    assert_ok(bundle_end_part(&bundle, ended));
    assert_ok(bundle_save(&bundle, left_out));
    bundle_free(&bundle);

    assert_holds_both("tree");
    assert_int_equal(status_of("tree").st_mode & 0777, 0600);
    assert_int_equal(status_of("tree.old").st_size, strlen("earlier"));
    assert_int_equal(count_files(), 2);
}

static void opens_them_as_they_were_first_written(void **state)
{
    (void)state;
    assert_holds_both("tests/unit/recording/version1-sites.data");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(a_bundle_has_the_parts_that_have_ended_and_those_that_go_on),
        cmocka_unit_test(opens_them_as_they_were_first_written),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
