#include "cli/resymbolize.h"

#include <fcntl.h>

#include "analysis/rejudge.h"
#include "base/clock.h"
#include "base/util.h"
#include "symbols/dwarf/debuginfod.h"
#include "symbols/image.h"

/* No target waits for a report. */
#define DOWNLOAD_TIME (300 * SECOND)

struct build {
    const char *id;
    struct image *image; /* NULL if it has no debug file */
};

struct library {
    struct debug_search search;
    const pattern_vec *source_folders;
    VEC(struct build) builds;
};

static struct image *image_of(struct library *library, const char *build_id)
{
    vec_for_each (build, &library->builds)
        if (build->id == build_id)
            return build->image;
    struct image *image = image_open_by_build_id(build_id, &library->search);
    vec_push(&library->builds, (struct build){build_id, image});
    return image;
}

/* Appends what `frame` stands for, which is itself if nothing more is known. */
static void expand(struct library *library, const struct frame *frame, bool is_return,
                   frame_vec *frames)
{
    bool is_bare = frame->build_id && !frame->file && !frame->inlined;
    struct image *image = is_bare ? image_of(library, frame->build_id) : NULL;
    if (!image) {
        vec_push(frames, *frame);
        return;
    }
    size_t first = frames->count;
    image_symbolize(image, frame->module_address, is_return, frames);
    for (struct frame *found = &frames->items[first]; found <= vec_last(frames); found++) {
        found->module = frame->module;
        found->address = frame->address;
        found->file_offset = frame->file_offset;
        found->function_size = frame->function_size;
        found->function_offset = found->function_offset ?: frame->function_offset;
    }
    vec_last(frames)->function = vec_last(frames)->function ?: frame->function;
    vec_last(frames)->signature = vec_last(frames)->signature ?: frame->signature;
}

static void resymbolize_stack(struct library *library, frame_vec *stack, bool top_is_return)
{
    frame_vec frames = {0};
    vec_for_each (frame, stack) {
        bool is_top = frame == stack->items;
        if (!is_top && frame[-1].inlined) /* it had DWARF when it was recorded */
            vec_push(&frames, *frame);
        else
            expand(library, frame, !is_top || top_is_return, &frames);
    }
    frames.count = MIN(frames.count, STACK_MAX_FRAMES);
    vec_free(stack);
    *stack = frames;
}

static void resymbolize_frame(struct library *library, struct frame *frame, bool is_return)
{
    frame_vec frames = {0};
    expand(library, frame, is_return, &frames);
    *frame = frames.items[0];
    vec_free(&frames);
}

static void resymbolize_race(struct library *library, struct race *race)
{
    for (int side = 0; side < 2; side++) {
        resymbolize_stack(library, &race->accesses[side].stack,
                          access_starts_at_return(race->accesses, side));
        resymbolize_stack(library, &race->accesses[side].created_at, true);
        vec_for_each (sighting, &race->sightings)
            resymbolize_frame(library, &sighting->frames[side],
                              access_starts_at_return(sighting->accesses, side));
    }
}

static int open_file(const char *folder, const char *path)
{
    AUTO_FREE char *whole = xasprintf("%s/%s", folder, path);
    return open(whole, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
}

/* Under each folder by the longest end of its path that is there; else where it was built. */
static int open_source(void *context, const char *path)
{
    const struct library *library = context;
    for (const char *end = path; *end; end = strchrnul(end + 1, '/')) {
        vec_for_each (folder, library->source_folders) {
            int fd = open_file(*folder, end);
            if (fd >= 0)
                return fd;
        }
    }
    return path[0] == '/' ? open_file("", path) : -1;
}

/* Returns whether it is still a race. */
static bool judge_again(struct library *library, struct race *race, struct stats *stats)
{
    struct image *images[2] = {0};
    for (int side = 0; race->pending && side < 2; side++) {
        const char *build_id = race->pending->sides[side].build_id;
        images[side] = build_id ? image_of(library, build_id) : NULL;
    }
    if (!images[0] && !images[1])
        return true;
    struct judgement judgement = rejudge(race, images, open_source, library);
    if (judgement.dropped) {
        stats->dropped[judgement.cause] = count_sum(stats->dropped[judgement.cause], race->count);
        race_free(race);
    }
    return !judgement.dropped;
}

struct library *library_create(const pattern_vec *debug_folders, const pattern_vec *source_folders)
{
    struct library *library = xcalloc(1, sizeof(*library));
    library->source_folders = source_folders;
    library->search.folders = debug_folders->items;
    library->search.folder_count = debug_folders->count;
    debuginfod_allow(DOWNLOAD_TIME);
    return library;
}

void library_destroy(struct library *library)
{
    if (!library)
        return;
    vec_for_each (build, &library->builds)
        image_close(build->image);
    vec_free(&library->builds);
    free(library);
}

void resymbolize_run(struct library *library, struct run *run)
{
    vec_for_each (race, &run->races)
        resymbolize_race(library, race);
    vec_remove_if(race, &run->races, !judge_again(library, race, &run->stats));
    vec_for_each (shared, &run->variables) {
        vec_for_each (user, &shared->users)
            resymbolize_frame(library, &user->frame, false);
    }
}
