#include "proc/follow/changes.h"

#include "base/clock.h"
#include "proc/follow/code_mappings.h"
#include "proc/follow/perf_sideband.h"
#include "proc/follow/thread_tracker.h"
#include "proc/procfs.h"

#define CODE_CHECK_INTERVAL (2 * SECOND)
/* The main thread also ends first when another thread execs, or when the process exits. */
#define TIME_TO_FOLLOW_MAIN (200 * MILLISECOND)

struct changes {
    struct process *process;
    int last_id; /* for pids_last() */
    int64_t sideband_until_ns;
    struct perf_sideband sideband;
    struct thread_tracker tracker;
    struct code_mappings code;
    int64_t code_check_ns;
    int64_t main_seen_ns; /* 0 once its end has been reported */
};

struct error *changes_open(struct process *process, int64_t sideband_ns, struct changes **opened)
{
    int last_id;
    TRY(pids_open(&last_id));
    struct changes *changes = xcalloc(1, sizeof(*changes));
    *changes = (struct changes){
        .process = process,
        .last_id = last_id,
        .sideband_until_ns = clock_now() + sideband_ns,
        .main_seen_ns = process_has_lost_main_thread(process) ? 0 : clock_now(),
    };
    if (sideband_ns)
        perf_sideband_open(&changes->sideband, process_pid(process));
    thread_tracker_init(&changes->tracker, process, pids_last(last_id));
    code_mappings_init(&changes->code, process);
    *opened = changes;
    return NULL;
}

void changes_close(struct changes *changes)
{
    if (!changes)
        return;
    code_mappings_free(&changes->code);
    thread_tracker_free(&changes->tracker);
    perf_sideband_close(&changes->sideband);
    cleanup_close(&changes->last_id);
    free(changes);
}

int changes_fd(const struct changes *changes)
{
    return changes->sideband.ring ? changes->sideband.fd : -1;
}

static uint64_t code_size_in(const char *status)
{
    return procfs_number(status, "VmExe:") + procfs_number(status, "VmLib:");
}

/* NULL if no thread lives. */
static char *read_living_status(struct process *process)
{
    do {
        char *status = procfs_read(process_directory(process), "status");
        if (*procfs_field(status, "VmExe:"))
            return status;
        free(status);
    } while (process_turn_to_living_thread(process));
    return NULL;
}

static void start_over(struct changes *changes, bool told, change_vec *taken)
{
    pid_t pid = process_pid(changes->process);
    process_turn_to_living_thread(changes->process);
    thread_tracker_clear(&changes->tracker, taken);
    vec_push(taken, (struct change){CHANGE_EXECED, told ? pid : 0});
    code_mappings_free(&changes->code);
    code_mappings_init(&changes->code, changes->process);
    if (clock_now() < changes->sideband_until_ns && !changes->sideband.ring)
        perf_sideband_open(&changes->sideband, pid);
}

static void look_at_main_thread(struct changes *changes, int64_t now_ns, change_vec *taken)
{
    if (!process_has_lost_main_thread(changes->process)) {
        changes->main_seen_ns = now_ns;
    } else if (changes->main_seen_ns && now_ns - changes->main_seen_ns > TIME_TO_FOLLOW_MAIN) {
        changes->main_seen_ns = 0;
        vec_push(taken, (struct change){CHANGE_MAIN_ENDED, process_pid(changes->process)});
    }
}

static void look_at_code(struct changes *changes, const char *status, bool in_doubt, int64_t now_ns,
                         change_vec *taken)
{
    if (now_ns >= changes->code_check_ns) {
        changes->code_check_ns = now_ns + CODE_CHECK_INTERVAL;
        in_doubt |= !code_mappings_is_intact(&changes->code);
    }
    if (code_mappings_update(&changes->code, code_size_in(status), in_doubt))
        vec_push(taken, (struct change){CHANGE_CODE_MAPPED, 0});
}

void changes_take(struct changes *changes, bool lasting_only, change_vec *taken)
{
    taken->count = 0;
    struct sideband_news news = perf_sideband_read(&changes->sideband);
    pid_t last_id = pids_last(changes->last_id);
    /* In this order: if a thread lives after the memory has gone, then it has other memory. */
    bool abandoned = code_mappings_is_abandoned(&changes->code);
    AUTO_FREE char *status = read_living_status(changes->process);
    if (!status)
        return;
    if (abandoned)
        start_over(changes, news.execed, taken);

    int64_t now_ns = clock_now();
    if (now_ns >= changes->sideband_until_ns)
        perf_sideband_close(&changes->sideband);
    size_t thread_count = procfs_number(status, "Threads:");
    if (thread_count > PROCESS_MOST_THREADS)
        vec_push(taken, (struct change){CHANGE_OVERGROWN, (pid_t)thread_count});
    thread_tracker_update(&changes->tracker, last_id, thread_count, lasting_only, taken);
    look_at_code(changes, status, news.code_mapped, now_ns, taken);
    look_at_main_thread(changes, now_ns, taken);

    /* Those questions went by pid, which was this process's if it is still there afterwards. */
    if (taken->count && process_has_ended(changes->process))
        taken->count = 0;
}

bool changes_code_has_gone(struct changes *changes)
{
    if (!code_mappings_is_abandoned(&changes->code) && code_mappings_is_intact(&changes->code))
        return false;
    changes->code_check_ns = 0;
    AUTO_FREE char *status = read_living_status(changes->process);
    return status != NULL;
}
