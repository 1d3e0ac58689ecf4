/*
 * Races whose write is made by the C library.
 *
 *     library racy|correct free|block|strcpy|snprintf|read
 */
#include <fcntl.h>

#include "actors.h"

struct rules {
    long generation, count, weights[5], uses;
};

static struct rules *_Atomic rules;
static atomic_long sink;
static char status[64], *volatile status_text = "ready for requests";
static int zeros;

/* carbon-c-relay 300: old rules are freed while a worker still has them. */
static NOINLINE void reload_rules(void)
{
    struct rules *old = atomic_exchange(&rules, calloc(1, sizeof(struct rules)));
    free(old); /* race: free */
}

long route(const struct rules *in_use);
NOINLINE long route(const struct rules *in_use)
{
    return in_use->generation + in_use->count; /* race: route */
}

static void route_some(void)
{
    const struct rules *in_use = rules;
    for (int i = 0; i < 10; i++) {
        sink += route(in_use);
        usleep(100);
    }
}

/* Only the block's last word, which the allocator leaves alone. */
static NOINLINE void count_uses(void)
{
    struct rules *in_use = rules;
    for (int i = 0; i < 10; i++) {
        in_use->uses++; /* race: count */
        usleep(100);
    }
}

static NOINLINE void set_status(void)
{
    // NOLINTNEXTLINE(clang-analyzer-security.insecureAPI.strcpy): it is the call under test
    strcpy(status, status_text); /* race: strcpy */
}

static NOINLINE void print_status(void)
{
    snprintf(status, sizeof(status), "%ld requests", (long)sink); /* race: snprintf */
    sink++;
}

static NOINLINE void read_status(void)
{
    require(read(zeros, status, sizeof(status)) > 0, "cannot read"); /* race: read */
}

int main(int argc, char **argv)
{
    static const struct shape shapes[] = {
        {"free", {{reload_rules, 100 * MILLISECOND}, {route_some, 200 * MICROSECOND}}},
        {"block", {{reload_rules, 100 * MILLISECOND}, {count_uses, 200 * MICROSECOND}}},
        {"strcpy", {{set_status, 10 * MILLISECOND}, {set_status, MILLISECOND}}},
        {"snprintf", {{print_status, 10 * MILLISECOND}, {set_status, MILLISECOND}}},
        {"read", {{read_status, 10 * MILLISECOND}, {read_status, MILLISECOND}}},
    };
    target_init();
    zeros = open("/dev/zero", O_RDONLY);
    reload_rules();
    return run_shape(shapes, ARRAY_SIZE(shapes), argc, argv);
}
