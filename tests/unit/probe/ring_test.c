/* The kernel's side is a stand-in: a real ring has a record half written for only a moment. */
#include "probe/ring.h"

#include <sys/eventfd.h>
#include <unistd.h>

#include <bpf/libbpf.h>

#include "base/clock.h"
#include "unit/unit.h"

static int whole_records, sleeps;

struct ring_buffer *ring_buffer__new(int map, ring_buffer_sample_fn deliver, void *context,
                                     const struct ring_buffer_opts *options)
{
    (void)map, (void)deliver, (void)options;
    return context;
}

void ring_buffer__free(struct ring_buffer *buffer)
{
    (void)buffer;
}

int ring_buffer__consume(struct ring_buffer *buffer)
{
    (void)buffer;
    return whole_records;
}

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): glibc's are reserved
int nanosleep(const struct timespec *time, struct timespec *left)
{
    (void)time, (void)left;
    sleeps++;
    return 0;
}

static int sleeps_in_wait(bool readable, int records)
{
    int map = eventfd(readable, EFD_CLOEXEC);
    struct ring *ring;
    assert_ok(ring_open(map, NULL, NULL, &ring));
    whole_records = records;
    sleeps = 0;
    ring_wait(ring, -1, 0);
    ring_close(ring);
    close(map);
    return sleeps;
}

static void a_reader_gives_way_only_to_an_unfinished_writer(void **state)
{
    (void)state;
    assert_int_equal(sleeps_in_wait(true, 0), 1);
    assert_int_equal(sleeps_in_wait(true, 1), 0);
    assert_int_equal(sleeps_in_wait(false, 0), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_reader_gives_way_only_to_an_unfinished_writer),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
