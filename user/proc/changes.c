/*
 * Each thread has a journal. A new thread runs for a moment before its own is open, so /proc is
 * then searched for whatever it may have made in that gap. The same search makes up for lost
 * records.
 */
#include "proc/changes.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/epoll.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/util.h"
#include "proc/journal.h"
#include "proc/procfs.h"

/* A process that never stops starting threads must not keep changes_take() from returning. */
#define MAX_SEARCHES 4
#define RETRY_DELAY (20 * MILLISECOND)

struct changes {
    const struct process *process;
    pid_t pid;
    int epoll;
    int timer;  /* makes `epoll` readable when there is work that no journal will announce */
    int memory; /* /proc/PID/mem, which stays with the address space that it was opened on */
    VEC(struct journal) journals;
    tid_vec children;   /* reported, or there from the start */
    uint64_t code_size; /* when code was last reported */
    bool main_ended;    /* its journal hung up, and there has been no exec since */
    bool search_unfinished;
    tid_vec last_seen; /* by search_lasting(), in order */
    change_vec pending;
};

static void report(struct changes *changes, int kind, pid_t id)
{
    vec_push(&changes->pending, (struct change){.kind = kind, .id = id});
}

/* A delay of 0 cancels. Either way, an earlier expiry is forgotten. */
static void wake_after(const struct changes *changes, int64_t delay)
{
    timerfd_settime(changes->timer, 0, &(struct itimerspec){.it_value = clock_timespec(delay)},
                    NULL);
}

static void report_child(struct changes *changes, pid_t child)
{
    tid_vec *known = &changes->children;
    if (known->count == known->capacity)
        for (size_t i = known->count; i-- > 0;)
            if (kill(known->items[i], 0) != 0 && errno == ESRCH)
                vec_swap_remove(known, i);
    vec_push(known, child);
    report(changes, CHANGE_FORKED, child);
}

static bool is_known_child(struct changes *changes, pid_t child)
{
    vec_for_each (known, &changes->children)
        if (*known == child)
            return true;
    return false;
}

static void find_children(struct changes *changes, pid_t tid)
{
    AUTO_FREE char *name = xasprintf("task/%d/children", tid);
    AUTO_FREE char *list = procfs_read(process_directory(changes->process), name);
    pid_t child;
    for (char *rest = list; rest && (child = strtol(rest, &rest, 10));)
        if (!is_known_child(changes, child))
            report_child(changes, child);
}

/* Far cheaper than the list of mappings, which a server with many threads has by the thousand. */
static uint64_t read_code_size(const struct changes *changes)
{
    AUTO_FREE char *status = procfs_read(process_directory(changes->process), "status");
    return procfs_number(status, "VmExe:") + procfs_number(status, "VmLib:");
}

static struct journal *find_journal(struct changes *changes, pid_t tid)
{
    vec_for_each (journal, &changes->journals)
        if (journal->tid == tid)
            return journal;
    return NULL;
}

static bool is_own_thread(const struct changes *changes, pid_t tid)
{
    AUTO_FREE char *name = xasprintf("task/%d", tid);
    return faccessat(process_directory(changes->process), name, F_OK, 0) == 0;
}

/* For a thread without a journal. Sets errno on failure. */
static bool follow(struct changes *changes, pid_t tid)
{
    struct journal journal;
    if (!journal_open(&journal, tid))
        return false;
    struct epoll_event event = {.events = EPOLLIN, .data.u32 = tid};
    if (!is_own_thread(changes, tid) ||
        epoll_ctl(changes->epoll, EPOLL_CTL_ADD, journal.fd, &event) != 0) {
        journal_close(&journal);
        return false;
    }
    vec_push(&changes->journals, journal);
    report(changes, CHANGE_THREAD_STARTED, tid);
    find_children(changes, tid);
    return true;
}

static void unfollow(struct changes *changes, struct journal *journal)
{
    report(changes, CHANGE_THREAD_ENDED, journal->tid);
    epoll_ctl(changes->epoll, EPOLL_CTL_DEL, journal->fd, NULL);
    journal_close(journal);
    vec_swap_remove(&changes->journals, journal - changes->journals.items);
}

static int compare_tids(const void *a, const void *b)
{
    return COMPARE(*(const pid_t *)a, *(const pid_t *)b);
}

/* Follows those of `tids` that are new, while there is room. True if there was any. */
static bool follow_new(struct changes *changes, tid_vec *tids)
{
    size_t known_count = changes->journals.count;
    AUTO_FREE pid_t *known = xcalloc(known_count, sizeof(*known));
    for (size_t i = 0; i < known_count; i++)
        known[i] = changes->journals.items[i].tid;
    qsort(known, known_count, sizeof(*known), compare_tids);

    vec_for_each (tid, tids) {
        /* If the main thread's id lives again, that is for missed_exec() to find. */
        bool skip = (*tid == changes->pid && changes->main_ended) ||
                    bsearch(tid, known, known_count, sizeof(*known), compare_tids);
        if (!skip && changes->journals.count < CHANGES_MAX_THREADS)
            follow(changes, *tid);
    }
    return changes->journals.count > known_count;
}

/* The children of a thread that has ended pass to the oldest one that has not. */
static void find_orphans(struct changes *changes, tid_vec *oldest_first)
{
    vec_for_each (tid, oldest_first) {
        if (find_journal(changes, *tid)) {
            find_children(changes, *tid);
            return;
        }
    }
}

static void search_gap(struct changes *changes)
{
    tid_vec tids = {0};
    int searches = 0;
    do {
        process_threads(changes->process, &tids);
        changes->search_unfinished = follow_new(changes, &tids);
    } while (changes->search_unfinished && ++searches < MAX_SEARCHES);
    find_orphans(changes, &tids);
    vec_free(&tids);
}

static void search_lasting(struct changes *changes)
{
    tid_vec tids = {0}, lasting = {0};
    process_threads(changes->process, &tids);
    vec_for_each (tid, &tids) {
        if (changes->last_seen.count &&
            bsearch(tid, changes->last_seen.items, changes->last_seen.count, sizeof(*tid),
                    compare_tids))
            vec_push(&lasting, *tid);
    }
    follow_new(changes, &lasting);
    find_orphans(changes, &tids);
    changes->search_unfinished = lasting.count < tids.count;

    vec_sort(&tids, compare_tids);
    vec_free(&changes->last_seen);
    changes->last_seen = tids;
    vec_free(&lasting);
}

/* Starts on a new program. Sets errno if its main thread lives and cannot be followed. */
static bool follow_main(struct changes *changes)
{
    cleanup_close(&changes->memory);
    changes->memory = openat(process_directory(changes->process), "mem", O_RDONLY | O_CLOEXEC);
    bool followed = follow(changes, changes->pid);
    changes->main_ended = !followed && (errno == ESRCH || errno == ENOENT);
    return followed || changes->main_ended;
}

/* True if any thread had ended. */
static bool drop_ended(struct changes *changes, struct news *news)
{
    size_t before = changes->journals.count;
    AUTO_FREE struct epoll_event *events = xcalloc(before + 1, sizeof(*events));
    int count = epoll_wait(changes->epoll, events, before + 1, 0);
    for (int i = 0; i < count; i++) {
        struct journal *journal =
            events[i].events & EPOLLHUP ? find_journal(changes, events[i].data.u32) : NULL;
        if (!journal)
            continue;
        changes->main_ended |= journal->tid == changes->pid;
        journal_read(journal, news);
        unfollow(changes, journal);
    }
    return changes->journals.count < before;
}

/*
 * An exec leaves no record if it gains privileges, if its thread has no journal, or if the ring is
 * full. But then a thread runs under the main one's id, though that one or its memory has gone.
 */
static bool missed_exec(const struct changes *changes)
{
    char byte;
    if (!changes->main_ended && pread(changes->memory, &byte, 1, 0) != 0)
        return false;
    AUTO_FREE char *name = xasprintf("task/%d/stat", changes->pid);
    struct task_stat stat;
    return procfs_read_stat(process_directory(changes->process), name, &stat) &&
           !(stat.flags & TASK_EXITING);
}

static void start_over(struct changes *changes)
{
    while (changes->journals.count > 0)
        unfollow(changes, vec_last(&changes->journals));
    report(changes, CHANGE_EXECED, changes->pid);
    follow_main(changes);
}

static void report_forks(struct changes *changes, struct news *news)
{
    vec_for_each (child, &news->children)
        report_child(changes, *child);
    if (!news->lost)
        return;
    vec_for_each (journal, &changes->journals)
        find_children(changes, journal->tid);
    if (access("/proc/thread-self/children", F_OK) != 0)
        report(changes, CHANGE_FORKED, 0);
}

static void report_code(struct changes *changes, bool surely_mapped)
{
    uint64_t size = read_code_size(changes);
    if (surely_mapped || (size != 0 && size != changes->code_size))
        report(changes, CHANGE_CODE_MAPPED, 0);
    changes->code_size = size;
}

static void catch_up(struct changes *changes, bool lasting_only)
{
    struct news news = {0};
    bool any_ended = drop_ended(changes, &news);
    /* A perf event is readable to one poll only, and the caller's has been: look at them all. */
    vec_for_each (journal, &changes->journals)
        journal_read(journal, &news);
    report_forks(changes, &news);

    bool blind = changes->journals.count == 0;
    if (news.execed || ((any_ended || blind || news.lost) && missed_exec(changes))) {
        news.execed = true;
        start_over(changes);
    }
    bool gap =
        news.threads.count > 0 || news.execed || news.lost || blind || changes->search_unfinished;
    if (gap && lasting_only) {
        search_lasting(changes);
    } else if (gap) {
        follow_new(changes, &news.threads);
        search_gap(changes);
    }
    if (gap || news.code_mapped)
        report_code(changes, news.code_mapped || news.execed || news.lost);
    vec_free(&news.threads);
    vec_free(&news.children);
}

static struct error *start(struct changes *changes)
{
    changes->epoll = epoll_create1(EPOLL_CLOEXEC);
    changes->timer = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC);
    if (changes->epoll < 0 || changes->timer < 0 ||
        epoll_ctl(changes->epoll, EPOLL_CTL_ADD, changes->timer,
                  &(struct epoll_event){.events = EPOLLIN}) != 0 ||
        !follow_main(changes)) {
        if (errno == EACCES || errno == EPERM)
            return error_new("no permission to open perf events on process %d: run racewatch as "
                             "root, outside any seccomp filter",
                             changes->pid);
        return error_from_errno("cannot follow the threads of process %d", changes->pid);
    }
    search_gap(changes);

    /* The children found so far were forked before there was any probe to inherit. */
    changes->pending.count = 0;
    vec_for_each (journal, &changes->journals)
        report(changes, CHANGE_THREAD_STARTED, journal->tid);
    report_code(changes, true);
    wake_after(changes, 1);
    return NULL;
}

struct error *changes_open(const struct process *process, struct changes **opened)
{
    struct changes *changes = xcalloc(1, sizeof(*changes));
    *changes = (struct changes){.process = process, .pid = process_pid(process), .memory = -1};
    struct error *error = start(changes);
    if (error)
        changes_close(changes);
    else
        *opened = changes;
    return error;
}

void changes_close(struct changes *changes)
{
    if (!changes)
        return;
    vec_for_each (journal, &changes->journals)
        journal_close(journal);
    cleanup_close(&changes->memory);
    cleanup_close(&changes->timer);
    cleanup_close(&changes->epoll);
    vec_free(&changes->journals);
    vec_free(&changes->children);
    vec_free(&changes->last_seen);
    vec_free(&changes->pending);
    free(changes);
}

int changes_fd(const struct changes *changes)
{
    return changes->epoll;
}

void changes_take(struct changes *changes, bool lasting_only, change_vec *taken)
{
    catch_up(changes, lasting_only);
    bool blind = changes->journals.count == 0 && !process_has_ended(changes->process);
    wake_after(changes, blind || changes->search_unfinished ? RETRY_DELAY : 0);

    change_vec spare = *taken;
    *taken = changes->pending;
    changes->pending = spare;
    changes->pending.count = 0;
}
