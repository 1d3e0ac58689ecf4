#include "cli/printer.h"

#include <errno.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/memory.h"
#include "probe/realtime.h"

/*
 * The list always ends in an empty job, which the next print fills. One left empty ends the thread.
 */
struct job {
    FILE *stream;
    char *text;
    struct job *next;
};

struct printer {
    pthread_t thread;
    int lock;
    sem_t filled;
    struct job *first, *last;
    atomic_uint waiting;
    atomic_int failure; /* the errno of stdout */
};

static void set_lock(const struct printer *printer, int command)
{
    if (printer->lock >= 0)
        (void)!lockf(printer->lock, command, 0);
}

static void *run_printer(void *context)
{
    struct printer *printer = context;
    for (;;) {
        while (sem_wait(&printer->filled) != 0)
            continue;
        AUTO_FREE struct job *job = printer->first;
        if (!job->text)
            return NULL;
        set_lock(printer, F_LOCK);
        bool written = fputs(job->text, job->stream) >= 0 && fflush(job->stream) == 0;
        if (!written && job->stream == stdout)
            printer->failure = errno;
        set_lock(printer, F_ULOCK);
        free(job->text);
        printer->first = job->next;
        printer->waiting--;
    }
}

struct error *printer_start(int lock, struct printer **started)
{
    struct printer *printer = xcalloc(1, sizeof(*printer));
    printer->first = printer->last = xcalloc(1, sizeof(struct job));
    printer->lock = lock;
    sem_init(&printer->filled, 0, 0);
    if (realtime_thread_start(&printer->thread, PRIORITY_NONE, run_printer, printer)) {
        *started = printer;
        return NULL;
    }
    free(printer->first);
    free(printer);
    return error_new("cannot start a thread; raise the limit on processes");
}

struct error *printer_finish(struct printer *printer)
{
    if (!printer)
        return NULL;
    sem_post(&printer->filled);
    pthread_join(printer->thread, NULL);
    int failure = printer->failure;
    free(printer);
    errno = failure;
    return failure ? error_from_errno("cannot write to standard output") : NULL;
}

void printer_print(struct printer *printer, FILE *stream, char *text)
{
    struct job *job = printer->last;
    printer->last = xcalloc(1, sizeof(*job));
    *job = (struct job){stream, text, printer->last};
    printer->waiting++;
    sem_post(&printer->filled);
}

bool printer_is_idle(const struct printer *printer)
{
    return printer->waiting == 0;
}

bool printer_has_failed(const struct printer *printer)
{
    return printer->failure != 0;
}
