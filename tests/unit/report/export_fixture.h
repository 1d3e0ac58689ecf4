/* Digests built by hand, and the means to hand an export to its real reader. */
#pragma once

#include "base/intern.h"
#include "base/util.h"
#include "report/formats.h"
#include "unit/recording/scratch.h"

#define BUILD_A "aa11223344556677889900aabbccddeeff001122"
#define BUILD_B "bb11223344556677"
#define FIXTURE_PID 700
#define LOAD_BIAS UINT64_C(0x550000000000)
#define LINK_BASE 0x400000

#define HOSTILE_NAME "a;b\n\x1b[2J\xff 7"
#define ESCAPED_NAME "a;b\\x0a\\x1b[2J\\xff 7"

static inline struct frame frame_in(const char *module, const char *build_id, const char *function,
                                    uint64_t start)
{
    return (struct frame){
        .function = intern(function),
        .file = intern("/src/server.c"),
        .line = start >> 8,
        .module = intern(module),
        .build_id = intern(build_id),
        .address = LOAD_BIAS + LINK_BASE + start + 0x10,
        .module_address = LINK_BASE + start + 0x10,
        .file_offset = start + 0x10,
        .function_offset = 0x10,
        .function_size = 0x40,
    };
}

/* `function` writes and `peek` reads, both called by `serve`. Every run has the same ids. */
static inline struct run run_of(const char *host, const char *module, const char *build_id,
                                const char *function, uint64_t race_id)
{
    struct run run = {
        .info = {.host = intern(host),
                 .executable = intern(module),
                 .build_id = intern(build_id),
                 .pid = FIXTURE_PID,
                 .started_unix_ns = 1000000000},
        .complete = true,
    };
    struct race race = {.id = race_id, .verdict = VERDICT_CONFIRMED, .count = 3};
    for (size_t side = 0; side < 2; side++) {
        struct access *access = &race.accesses[side];
        *access = (struct access){
            .kind = side ? ACCESS_WRITE : ACCESS_READ,
            .address = 0xc0ffee0,
            .size = 8,
            .thread = FIXTURE_PID + 1 + side,
            .thread_name = intern(host),
            .variable = intern("hits"),
        };
        vec_push(&access->stack, side ? frame_in(module, build_id, function, 0x7000)
                                      : frame_in(module, build_id, "peek", 0x2000));
        vec_push(&access->stack, frame_in(module, build_id, "serve", 0x3000));
    }
    vec_push(&run.races, race);
    return run;
}

static inline frame_vec *writer_stack(struct run *run)
{
    return &run->races.items[0].accesses[1].stack;
}

/* Frees the runs. */
static inline struct error *export_runs(format_writer *writer, const char *path, struct run *runs,
                                        size_t count)
{
    struct digest digest = {0};
    for (size_t i = 0; i < count; i++)
        digest_add(&digest, &runs[i]);
    digest_finish(&digest);
    AUTO_FCLOSE FILE *out = fopen(path, "w");
    assert_non_null(out);
    struct error *error = writer(out, &digest, &(struct format_options){.output_path = path});
    digest_free(&digest);
    return error;
}

/* What a command that must succeed printed, with each run of blanks as one space. */
static inline char *output_of(const char *command)
{
    AUTO_FREE char *whole = xasprintf("(%s) 2>&1", command);
    FILE *pipe = popen(whole, "r");
    assert_non_null(pipe);
    VEC(char) text = {0};
    for (int c; (c = fgetc(pipe)) != EOF;) {
        bool is_blank = c == ' ' || c == '\t';
        if (!is_blank || (text.count && *vec_last(&text) != ' '))
            vec_push(&text, is_blank ? ' ' : c);
    }
    vec_push(&text, '\0');
    if (pclose(pipe))
        fail_msg("%s failed: %s", command, text.items);
    return text.items;
}
