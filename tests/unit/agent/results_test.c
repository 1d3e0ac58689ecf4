/* The archive, and the three ways out of it: lines, metrics and the download. */
#include <errno.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include "agent/announcer.h"
#include "agent/download.h"
#include "agent/files.h"
#include "agent/metrics.h"
#include "base/util.h"
#include "recording/reader.h"
#include "recording/writer.h"
#include "unit/recording/sample_run.h"
#include "unit/recording/scratch.h"

#define BLOCK 4096
#define EXECUTABLE "/a\"b\n"

static bool syncing_fails;

/* In place of the C library's. */
int fsync(int fd)
{
    if (!syncing_fails)
        return (int)syscall(SYS_fsync, fd);
    errno = EIO;
    return -1;
}

struct node {
    struct state state;
    struct archive archive;
};

static void node_start(struct node *node)
{
    assert_ok(state_open("state", &node->state));
    assert_ok(archive_open(&node->state, &node->archive));
}

static void node_stop(struct node *node)
{
    archive_close(&node->archive);
    state_close(&node->state);
}

/* A turn that shows `count` such races, with ids from that one's. Frees the race. */
static int64_t record_like(struct archive *archive, struct race race, size_t count, bool finishes)
{
    int64_t stamp = archive_begin(archive);
    AUTO_FREE char *path = archive_path(archive, stamp);
    struct recording_writer *writer;
    assert_ok(recording_create(path, &(struct run_info){.executable = EXECUTABLE}, &writer));
    for (size_t i = 0; i < count; i++, race.id++)
        assert_ok(recording_write_race(writer, &race));
    race_free(&race);
    assert_ok(recording_finish(writer));

    struct run run;
    assert_true(archive_read(archive, stamp, finishes, &run));
    run_free(&run);
    return stamp;
}

static int64_t record(struct archive *archive, uint64_t first, size_t count, enum verdict verdict,
                      bool finishes)
{
    struct race race = sample_native_race();
    race.id = first;
    race.verdict = verdict;
    return record_like(archive, race, count, finishes);
}

static bool exists(const struct archive *archive, int64_t stamp)
{
    AUTO_FREE char *path = archive_path(archive, stamp);
    return access(path, F_OK) == 0;
}

static size_t count_in(const char *text, const char *part)
{
    size_t count = 0;
    for (; (text = strstr(text, part)); text++)
        count++;
    return count;
}

static void rotation_keeps_the_cap_and_every_race_at_its_best(void **state)
{
    (void)state;
    enum {
        RACES = 12,
        CAP = 16 * BLOCK
    };
    int best[RACES] = {0};
    uint64_t seed = 3;
    struct node node;
    node_start(&node);
    for (int turn = 1; turn <= 200; turn++) {
        size_t id = random_next(&seed) % RACES, count = random_next(&seed) % 3 == 0;
        enum verdict verdict = random_next(&seed) % 4 == 0;
        record(&node.archive, 1 + id, count, verdict, true);
        best[id] = MAX(best[id], count ? 1 + (int)verdict : 0);
        assert_true(archive_make_room(&node.archive, CAP));
        if (turn % 10)
            continue;

        node_stop(&node);
        node_start(&node);
        assert_in_range(archive_size(&node.archive), BLOCK, CAP);
        for (id = 0; id < RACES; id++) {
            const struct known_race *race =
                known_find(&node.archive.races, race_key_of(1 + id, EXECUTABLE));
            assert_int_equal(race ? 1 + race->synced.verdict : 0, best[id]);
        }
    }
    node_stop(&node);
}

static void without_room_only_what_is_safe_to_lose_goes(void **state)
{
    (void)state;
    struct node node;
    struct archive *archive = &node.archive;
    node_start(&node);
    node_stop(&node);
    static const char later[] = "\x89RACEW\r\n\xff\0\0\0";
    write_file("state/recordings/0000000000000000001.data", later, sizeof(later));
    write_file("state/recordings/.racewatch-abcdef", "x", 1);
    node_start(&node);
    int64_t superseded = record(archive, 1, 1, VERDICT_CONFIRMED, true);
    int64_t kept = record(archive, 1, 1, VERDICT_CONFIRMED, true);
    int64_t weaker = record(archive, 1, 1, VERDICT_POSSIBLE, true);
    int64_t growing = record(archive, 1, 1, VERDICT_CONFIRMED, false);

    assert_false(archive_make_room(archive, BLOCK));
    assert_true(exists(archive, 1) && exists(archive, kept) && exists(archive, growing));
    assert_false(exists(archive, superseded) || exists(archive, weaker));
    assert_int_equal(access("state/recordings/.racewatch-abcdef", F_OK), -1);
    assert_int_equal(archive_next(archive, 0), kept);
    node_stop(&node);
}

static void coverage_gets_a_quarter_of_the_cap(void **state)
{
    (void)state;
    struct node node;
    node_start(&node);
    write_file("state/coverage/old", "x", 1);
    write_file("state/coverage/new", "x", 1);
    assert_int_equal(utimensat(AT_FDCWD, "state/coverage/old", (struct timespec[2]){0}, 0), 0);
    archive_trim_coverage(&node.archive, 4 * BLOCK);
    assert_int_equal(archive_size(&node.archive), BLOCK);
    assert_true(access("state/coverage/old", F_OK) && !access("state/coverage/new", F_OK));
    node_stop(&node);
}

static void note_ids(void *seen, struct run *run)
{
    vec_for_each (race, &run->races)
        *(uint64_t *)seen |= 1 << race->id;
    run_free(run);
}

static void refuse_fault(void *context, enum recording_fault fault, struct error *error)
{
    (void)context, (void)fault;
    assert_ok(error);
}

static void a_download_has_every_race_though_rotation_overtakes_it(void **state)
{
    (void)state;
    struct node node;
    node_start(&node);
    AUTO_FREE char *cut = archive_path(&node.archive, record(&node.archive, 1, 1, 0, false));
    assert_int_equal(truncate(cut, status_of(cut).st_size - 5), 0);
    archive_begin(&node.archive);
    record(&node.archive, 2, 1, 0, true);

    char bytes[BLOCK];
    struct download *download = download_begin(&node.archive);
    ssize_t size = download_read(download, bytes, 10);
    record(&node.archive, 2, 2, 0, true);
    archive_make_room(&node.archive, BLOCK);
    for (ssize_t got; (got = download_read(download, bytes + size, 100)); size += got)
        assert_true(got > 0);
    download_end(download);

    write_file("all.data", bytes, size);
    uint64_t seen = 0;
    recording_read_each("all.data",
                        &(struct recording_visitor){note_ids, refuse_fault, .context = &seen});
    assert_int_equal(seen, 1 << 1 | 1 << 2 | 1 << 3);
    node_stop(&node);
}

static void announce_to(const char *path, struct archive *archive)
{
    AUTO_CLOSE int fd = open(path, O_WRONLY | O_CREAT | O_APPEND, 0600);
    struct announcer *announcer;
    assert_ok(announcer_open(fd, archive, &announcer));
    announcer_step(announcer, SECOND);
    announcer_close(announcer);
}

static size_t count_all_lines(struct archive *archive)
{
    announce_to("out", archive);
    AUTO_FREE char *text = NULL;
    size_t size;
    assert_ok(file_read("out", 1 << 20, &text, &size));
    return count_in(text, "\n");
}

/* A turn in which one function is seen to write one variable, in a race that had the id 1. */
static void record_writer(struct archive *archive, uint64_t writer, uint64_t variable)
{
    struct race race = sample_native_race();
    race.id = writer;
    identity_add(&race.keys, KEY_WRITER, writer);
    identity_add(&race.keys, KEY_OBJECT, variable);
    identity_add(&race.keys, KEY_WHOLE, variable);
    identity_add(&race.keys, KEY_ID, writer == 10 ? 1 : writer);
    record_like(archive, race, 1, true);
}

static void a_bug_is_announced_once_whichever_writer_a_turn_sees(void **state)
{
    (void)state;
    static const struct {
        uint64_t writer, variable;
        size_t lines;
    } turns[] = {{10, 100, 1}, {20, 100, 1}, {30, 300, 2},
                 {30, 400, 3}, {30, 400, 3}, {20, 100, 3}};
    struct node node;
    node_start(&node);
    record(&node.archive, 1, 1, VERDICT_POSSIBLE, true);
    assert_int_equal(count_all_lines(&node.archive), 1);
    for (size_t i = 0; i < ARRAY_SIZE(turns); i++) {
        record_writer(&node.archive, turns[i].writer, turns[i].variable);
        assert_int_equal(count_all_lines(&node.archive), turns[i].lines);
        assert_int_equal(node.archive.races.count, turns[i].lines);
        node_stop(&node);
        node_start(&node);
    }
    assert_non_null(known_find(&node.archive.races, race_key_of(1, EXECUTABLE)));
    node_stop(&node);
}

static void a_race_is_announced_once_for_each_better_verdict(void **state)
{
    (void)state;
    static const enum verdict verdicts[] = {VERDICT_POSSIBLE, VERDICT_POSSIBLE, VERDICT_CONFIRMED,
                                            VERDICT_POSSIBLE, VERDICT_CONFIRMED};
    static const size_t lines[] = {1, 1, 2, 2, 2};
    struct node node;
    node_start(&node);
    for (size_t i = 0; i < ARRAY_SIZE(verdicts); i++) {
        record(&node.archive, 1, 1, verdicts[i], true);
        announce_to("/dev/full", &node.archive);
        assert_int_equal(count_all_lines(&node.archive), lines[i]);
        if (i % 2 == 0) {
            node_stop(&node);
            node_start(&node);
        }
    }
    node_stop(&node);
}

static char *metrics_of(const struct scheduler *scheduler)
{
    char *text = NULL;
    size_t size;
    FILE *out = open_memstream(&text, &size);
    metrics_write(out, &(struct metrics_source){.scheduler = scheduler});
    fclose(out);
    return text;
}

static size_t count_in_metrics(struct archive *archive, const char *part)
{
    AUTO_FREE char *text = metrics_of(&(struct scheduler){.archive = archive});
    return count_in(text, part);
}

/* Takes the race. The archive has yet to read the recording. */
static int64_t write_turn(struct archive *archive, const char *executable, struct race race)
{
    int64_t stamp = archive_begin(archive);
    AUTO_FREE char *path = archive_path(archive, stamp);
    struct recording_writer *writer;
    assert_ok(recording_create(path, &(struct run_info){.executable = executable}, &writer));
    assert_ok(recording_write_race(writer, &race));
    race_free(&race);
    assert_ok(recording_finish(writer));
    return stamp;
}

static int64_t end_turn(struct archive *archive, int64_t stamp)
{
    struct run run;
    assert_true(archive_read(archive, stamp, true, &run));
    run_free(&run);
    return stamp;
}

static int64_t record_program(struct archive *archive, const char *executable)
{
    return end_turn(archive, write_turn(archive, executable, sample_native_race()));
}

static void programs_that_share_an_id_are_kept_apart(void **state)
{
    (void)state;
    struct node node;
    struct archive *archive = &node.archive;
    node_start(&node);
    int64_t old_shop = record_program(archive, "/v1/shop");
    assert_int_equal(count_all_lines(archive), 1);
    int64_t mail = record_program(archive, "/v1/mail"), shop = record_program(archive, "/v2/shop");
    assert_int_equal(count_all_lines(archive), 2);
    assert_int_equal(count_in_metrics(archive, "executable=\"/v1/mail\"} 1\n"), 1);
    assert_int_equal(count_in_metrics(archive, "executable=\"/v2/shop\"} 2\n"), 1);

    archive_make_room(archive, BLOCK);
    assert_true(exists(archive, mail) && exists(archive, shop) && !exists(archive, old_shop));
    node_stop(&node);
    node_start(&node);
    assert_int_equal(count_all_lines(archive), 2);
    node_stop(&node);
}

static void no_series_comes_twice_however_long_the_names(void **state)
{
    (void)state;
    struct node node;
    node_start(&node);
    for (int i = 0; i < 2; i++) {
        AUTO_FREE char *long_folder = xasprintf("/%0250d/shop%d", 0, i);
        AUTO_FREE char *long_name = xasprintf("/%d%0250d", i, 0);
        record_program(&node.archive, long_folder);
        record_program(&node.archive, long_name);
    }
    assert_int_equal(count_in_metrics(&node.archive, "\nracewatch_race_overlaps_total{"), 3);
    assert_int_equal(count_in_metrics(&node.archive, "/shop0\"} 1\n"), 1);
    assert_int_equal(count_in_metrics(&node.archive, "/shop1\"} 1\n"), 1);
    node_stop(&node);
}

static void the_function_is_the_first_writer_whichever_was_held(void **state)
{
    (void)state;
    struct node node;
    node_start(&node);
    for (int i = 0; i < 4; i++) {
        bool bump_reads = i / 2;
        struct race race = sample_native_race();
        struct access reset = race.accesses[0], bump = race.accesses[1];
        bump.kind = bump_reads ? ACCESS_READ : ACCESS_WRITE;
        race.accesses[i % 2] = reset;
        race.accesses[1 - i % 2] = bump;
        end_turn(&node.archive, write_turn(&node.archive, "/shop", race));
        const char *label = bump_reads ? "function=\"reset\"" : "function=\"bump\"";
        assert_int_equal(count_in_metrics(&node.archive, label), 1);
    }
    node_stop(&node);
}

static void overlaps_start_at_zero_after_a_restart(void **state)
{
    (void)state;
    struct node node;
    node_start(&node);
    record_program(&node.archive, "/shop");
    node_stop(&node);
    node_start(&node);
    assert_int_equal(count_in_metrics(&node.archive, "\"/shop\"} 0\n"), 1);
    record_program(&node.archive, "/shop");
    assert_int_equal(count_in_metrics(&node.archive, "\"/shop\"} 1\n"), 1);
    node_stop(&node);
}

static void an_unsynced_recording_is_used_but_lets_no_synced_one_go(void **state)
{
    (void)state;
    struct node node;
    struct archive *archive = &node.archive;
    node_start(&node);
    int64_t synced = record_program(archive, "/shop");
    int64_t superseded = write_turn(archive, "/shop", sample_native_race());
    int64_t shop = write_turn(archive, "/shop", sample_native_race());
    int64_t mail = write_turn(archive, "/mail", sample_native_race());
    syncing_fails = true;
    end_turn(archive, superseded);
    end_turn(archive, shop);
    end_turn(archive, mail);
    syncing_fails = false;

    archive_make_room(archive, BLOCK);
    assert_int_equal(archive_next(archive, 0), synced);
    assert_int_equal(archive_next(archive, synced), shop);
    assert_int_equal(archive_next(archive, shop), mail);
    assert_int_equal(count_all_lines(archive), 2);
    node_stop(&node);
}

static void a_recording_that_would_not_open_is_tried_again(void **state)
{
    (void)state;
    struct node node;
    struct archive *archive = &node.archive;
    node_start(&node);
    int64_t stamp = write_turn(archive, "/shop", sample_native_race());
    struct run run;
    struct rlimit usual;
    getrlimit(RLIMIT_NOFILE, &usual);
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){0, usual.rlim_max});
    bool was_read = archive_read(archive, stamp, true, &run);
    archive_retry(archive);
    setrlimit(RLIMIT_NOFILE, &usual);
    assert_false(was_read || archive_make_room(archive, BLOCK));

    archive_retry(archive);
    archive_retry(archive);
    assert_int_equal(archive_next(archive, 0), stamp);
    assert_int_equal(count_all_lines(archive), 1);
    assert_int_equal(count_in_metrics(archive, "\"/shop\"} 1\n"), 1);
    node_stop(&node);
}

static void metrics_are_bounded_and_put_confirmed_races_first(void **state)
{
    (void)state;
    struct node node;
    node_start(&node);
    record(&node.archive, 1, 2 * METRICS_MAX_RACES, VERDICT_POSSIBLE, true);
    record(&node.archive, 0xabcdef, 1, VERDICT_CONFIRMED, true);
    struct scheduler scheduler = {.archive = &node.archive};
    for (int i = 0; i < 4 * TOTALS_MAX_BUILDS; i++) {
        AUTO_FREE char *id = xasprintf("%d", i / 2);
        totals_add_run(&scheduler.totals,
                       &(struct run){.info = {.executable = "/a", .build_id = id}});
    }

    AUTO_FREE char *text = metrics_of(&scheduler);
    assert_int_equal(count_in(text, "\nracewatch_race_overlaps_total{"), METRICS_MAX_RACES);
    assert_int_equal(count_in(text, "state=\"known\""), TOTALS_MAX_BUILDS);
    assert_int_equal(count_in(text, "build_id=\"99\",state=\"known\""), 1);
    assert_contains(text, "racewatch_races{verdict=\"possible\"} 400\n");
    assert_contains(text, "{id=\"0000000000abcdef\",verdict=\"confirmed\","
                          "executable=\"/a\\\"b\\\\x0a\",function=\"bump\"");
    scheduler_finish(&scheduler);
    node_stop(&node);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(rotation_keeps_the_cap_and_every_race_at_its_best),
        scratch_test(without_room_only_what_is_safe_to_lose_goes),
        scratch_test(coverage_gets_a_quarter_of_the_cap),
        scratch_test(a_download_has_every_race_though_rotation_overtakes_it),
        scratch_test(a_race_is_announced_once_for_each_better_verdict),
        scratch_test(a_bug_is_announced_once_whichever_writer_a_turn_sees),
        scratch_test(programs_that_share_an_id_are_kept_apart),
        scratch_test(no_series_comes_twice_however_long_the_names),
        scratch_test(the_function_is_the_first_writer_whichever_was_held),
        scratch_test(overlaps_start_at_zero_after_a_restart),
        scratch_test(an_unsynced_recording_is_used_but_lets_no_synced_one_go),
        scratch_test(a_recording_that_would_not_open_is_tried_again),
        scratch_test(metrics_are_bounded_and_put_confirmed_races_first),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
