/*
 * fleet FOLDER PROCESSES RACES: made-up recordings of a service on several hosts, for the sizes
 * that no test could wait to record. Race N is on `cart.fieldN`, and some process shows each.
 */
#include <err.h>

#include "base/clock.h"
#include "base/intern.h"
#include "base/util.h"
#include "recording/writer.h"

#define STACK_DEPTH 12
#define DURATION (600 * SECOND)

static uint64_t seed = 1;

static uint64_t below(uint64_t limit)
{
    return random_next(&seed) % limit;
}

static void check(struct error *error)
{
    if (error)
        errx(1, "%s", error_text(error));
}

static const char *numbered(const char *prefix, unsigned number)
{
    AUTO_FREE char *name = xasprintf("%s%u", prefix, number);
    return intern(name);
}

static struct frame frame_of(const char *prefix, unsigned number)
{
    return (struct frame){
        .function = numbered(prefix, number),
        .file = "/src/shop/cart.go",
        .line = number + 1,
        .module = "/srv/shop",
    };
}

static struct race race_of(unsigned number)
{
    uint64_t id = number;
    bool is_possible = number % 3 == 2;
    struct race race = {
        .id = random_next(&id),
        .verdict = is_possible ? VERDICT_POSSIBLE : VERDICT_CONFIRMED,
        .reason = is_possible ? "both may be atomic; rebuild with -g" : NULL,
        .kind = number % RACE_KIND_COUNT,
        .count = 1 + below(2000),
        .first_seen_ns = below(DURATION / 2),
        .last_seen_ns = DURATION - below(DURATION / 2),
    };
    for (unsigned side = 0; side < 2; side++) {
        struct access *access = &race.accesses[side];
        access->kind = side ? ACCESS_WRITE : ACCESS_READ;
        access->goroutine = 20 + side;
        access->variable = numbered("cart.field", number);
        vec_push(&access->stack, frame_of(side ? "shop.set" : "shop.get", number));
        for (unsigned depth = 1; depth < STACK_DEPTH; depth++)
            vec_push(&access->stack, frame_of("shop.serve", depth));
    }
    return race;
}

static void write_process(const char *folder, unsigned process, unsigned processes, unsigned races)
{
    const struct run_info info = {
        .host = numbered("node-", process % 4),
        .pod = numbered("shop-", process),
        .pod_namespace = "staging",
        .executable = "/srv/shop",
        .pid = 1000 + process,
        .started_unix_ns = 1700000000 * SECOND + process * DURATION / 2,
        .budget = 0.02,
    };
    AUTO_FREE char *path = xasprintf("%s/%u.data", folder, process);
    struct recording_writer *writer;
    check(recording_create(path, &info, &writer));

    race_vec shown = {0};
    for (unsigned number = 0; number < races; number++)
        if (number == 0 || number % processes == process || below(processes) == 0)
            vec_push(&shown, race_of(number));
    check(recording_write_progress(writer, &shown, &(struct stats){.elapsed_ns = DURATION}));
    check(recording_finish(writer));
    races_free(&shown);
}

int main(int argc, char **argv)
{
    if (argc != 4)
        errx(2, "usage: fleet FOLDER PROCESSES RACES");
    unsigned processes = strtoul(argv[2], NULL, 10), races = strtoul(argv[3], NULL, 10);
    for (unsigned process = 0; process < processes; process++)
        write_process(argv[1], process, processes, races);
    return 0;
}
