#include "agent/state.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include "agent/files.h"
#include "base/clock.h"
#include "base/util.h"

#define FORMAT_PREFIX "format-"
#define FORMAT FORMAT_PREFIX "1"
#define LOCK_PATIENCE (10 * SECOND)

struct error *state_mark(const char *folder, const char *name)
{
    AUTO_FREE char *path = xasprintf("%s/%s", folder, name);
    AUTO_CLOSE int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    return fd >= 0 || errno == EEXIST ? NULL : error_from_errno("cannot create %s", path);
}

static struct error *make_folder(const char *path)
{
    return mkdir(path, 0700) && errno != EEXIST ? error_from_errno("cannot create %s", path) : NULL;
}

static struct error *take_lock(const char *path, struct state *state)
{
    state->lock = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (state->lock < 0)
        return error_from_errno("cannot open %s", path);
    for (int64_t deadline_ns = clock_now() + LOCK_PATIENCE; flock(state->lock, LOCK_EX | LOCK_NB);
         clock_sleep(100 * MILLISECOND)) {
        if (errno != EWOULDBLOCK)
            return error_from_errno("cannot lock %s", path);
        if (clock_now() > deadline_ns)
            return error_new("another agent uses %s; stop it, or set another state_dir", path);
    }
    return NULL;
}

static struct error *check_format(const char *path)
{
    AUTO_LISTING listing files = {0};
    TRY(folder_list(path, &files));
    vec_for_each (file, &files) {
        if (starts_with(file->name, FORMAT_PREFIX) && strcmp(file->name, FORMAT) != 0)
            return error_new("%s has %s, and this agent knows " FORMAT
                             "; upgrade it, or set another state_dir",
                             path, file->name);
    }
    return state_mark(path, FORMAT);
}

struct error *state_open(const char *path, struct state *state)
{
    *state = (struct state){
        .lock = -1,
        .recordings = xasprintf("%s/recordings", path),
        .coverage = xasprintf("%s/coverage", path),
        .announced = xasprintf("%s/announced", path),
    };
    TRY(make_folder(path));
    TRY(take_lock(path, state));
    TRY(check_format(path));
    TRY(make_folder(state->recordings));
    TRY(make_folder(state->coverage));
    return make_folder(state->announced);
}

void state_close(struct state *state)
{
    cleanup_close(&state->lock);
    free(state->recordings);
    free(state->coverage);
    free(state->announced);
}
