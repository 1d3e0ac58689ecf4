/* Files that are several recordings, one after another. */
#include "base/util.h"
#include "recording/format.h"
#include "recording/members.h"
#include "recording/reader.h"
#include "recording/writer.h"
#include "unit/recording/sample_run.h"
#include "unit/recording/scratch.h"

struct seen {
    size_t complete, cut, faults[RECORDING_REFUSED + 1];
};

static void count_run(void *context, struct run *run)
{
    struct seen *seen = context;
    assert_true(!run->complete || run->races.count == 2);
    *(run->complete ? &seen->complete : &seen->cut) += 1;
    run_free(run);
}

static void count_fault(void *context, enum recording_fault fault, struct error *error)
{
    ((struct seen *)context)->faults[fault]++;
    assert_contains(error_text(error), "joined");
    error_free(error);
}

static struct seen read_joined(const void *bytes, size_t size)
{
    struct seen seen = {0};
    write_file("joined", bytes, size);
    recording_read_each("joined",
                        &(struct recording_visitor){count_run, count_fault, .context = &seen});
    return seen;
}

static size_t make_member(uint8_t *bytes, size_t capacity)
{
    struct run run = sample_run();
    struct recording_writer *writer;
    assert_ok(recording_create("one", &run.info, &writer));
    assert_ok(recording_write_progress(writer, &run.races, &run.stats));
    assert_ok(recording_finish(writer));
    run_free(&run);
    return read_file("one", bytes, capacity);
}

static void a_cut_anywhere_spares_the_neighbours(void **state)
{
    (void)state;
    uint8_t one[4096], joined[3 * sizeof(one)];
    size_t size = make_member(one, sizeof(one));
    for (size_t cut = 1; cut < size; cut++) {
        uint8_t *end = mempcpy(mempcpy(mempcpy(joined, one, size), one, cut), one, size);
        struct seen seen = read_joined(joined, end - joined);
        assert_int_equal(seen.complete, 2);
        /* Less than the magic is just some bytes after the first. */
        assert_int_equal(seen.cut, cut >= sizeof(RECORDING_MAGIC) - 1);
        assert_int_equal(read_joined(joined + size, cut + size).complete, 1);
    }
}

static void a_bad_member_is_told_apart_and_passed_over(void **state)
{
    (void)state;
    static const char bad[] = RECORDING_MAGIC "\2\0\0\0later" RECORDING_MAGIC "\1\0\0\0not zlib";
    uint8_t joined[4096];
    memcpy(joined, bad, sizeof(bad));
    struct seen seen = read_joined(
        joined, sizeof(bad) + make_member(joined + sizeof(bad), sizeof(joined) - sizeof(bad)));
    assert_int_equal(seen.complete, 1);
    assert_int_equal(seen.faults[RECORDING_REFUSED], 1);
    assert_int_equal(seen.faults[RECORDING_DAMAGED], 1);
    assert_int_equal(read_joined("", 0).faults[RECORDING_EMPTY], 1);
    assert_int_equal(read_joined("notes", 5).faults[RECORDING_FOREIGN], 1);
}

static void the_magic_is_found_across_the_end_of_the_buffer(void **state)
{
    (void)state;
    static struct members members;
    static uint8_t bytes[sizeof(members.buffer) + 64];
    for (size_t at = sizeof(members.buffer) - 16; at < sizeof(members.buffer) + 16; at++) {
        memset(bytes, RECORDING_MAGIC[0], sizeof(bytes));
        memcpy(bytes + at, RECORDING_MAGIC, sizeof(RECORDING_MAGIC));
        AUTO_FCLOSE FILE *file = fmemopen(bytes, sizeof(bytes), "r");
        members = (struct members){.file = file};
        size_t size = 0, taken;
        for (uint8_t *piece; (taken = members_take(&members, 1000, &piece));)
            size += taken;
        assert_int_equal(size, at);
        assert_true(members_advance(&members));
        assert_false(members_advance(&members));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(a_cut_anywhere_spares_the_neighbours),
        scratch_test(a_bad_member_is_told_apart_and_passed_over),
        cmocka_unit_test(the_magic_is_found_across_the_end_of_the_buffer),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
