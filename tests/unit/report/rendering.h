/* What a writer prints, as a string that the caller frees. */
#pragma once

#include "report/formats.h"
#include "unit/recording/sample_run.h"
#include "unit/unit.h"

#define PRINTED(writer, ...)                                 \
    ({                                                       \
        char *printed;                                       \
        size_t printed_size;                                 \
        FILE *out = open_memstream(&printed, &printed_size); \
        writer(out, __VA_ARGS__);                            \
        fclose(out);                                         \
        printed;                                             \
    })

static inline char *render(format_writer *write, const struct digest *digest,
                           struct format_options options)
{
    char *text;
    size_t size;
    FILE *out = open_memstream(&text, &size);
    assert_ok(write(out, digest, &options));
    fclose(out);
    return text;
}

#define COPY_OF(vec)                 \
    ({                               \
        typeof(vec) items = {0};     \
        vec_for_each (item, &(vec))  \
            vec_push(&items, *item); \
        items;                       \
    })

/* Of a copy of the run's races. */
static inline struct digest digest_of(struct run *run)
{
    struct run copy = {.info = run->info, .stats = run->stats, .complete = run->complete};
    copy.races = COPY_OF(run->races);
    vec_for_each (race, &copy.races) {
        race->sightings = COPY_OF(race->sightings);
        for (int side = 0; side < 2; side++) {
            race->accesses[side].stack = COPY_OF(race->accesses[side].stack);
            race->accesses[side].created_at = COPY_OF(race->accesses[side].created_at);
        }
    }
    struct digest digest = {0};
    digest_add(&digest, &copy);
    digest_finish(&digest);
    return digest;
}

static inline char *render_run(format_writer *write, struct run *run)
{
    struct digest digest = digest_of(run);
    char *text = render(write, &digest, (struct format_options){0});
    digest_free(&digest);
    return text;
}
