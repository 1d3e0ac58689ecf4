#include "cli/record_output.h"

#include <string.h>
#include <sys/eventfd.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/escape.h"
#include "recording/output.h"
#include "report/summary.h"
#include "report/text.h"

struct draft {
    FILE *stream;
    char *text;
    size_t size;
};

static bool draft_open(struct draft *draft)
{
    draft->stream = open_memstream(&draft->text, &draft->size);
    return draft->stream;
}

static void draft_print(struct draft *draft, struct printer *printer, FILE *stream)
{
    if (fclose(draft->stream) == 0)
        printer_print(printer, stream, draft->text);
}

static void erase_status(struct record_output *output)
{
    if (output->status_on_screen)
        printer_print(output->printer, stderr, xstrdup("\r\033[K"));
    output->status_on_screen = false;
}

static void draw_status(struct record_output *output)
{
    struct winsize window = {0};
    struct draft draft;
    if (!output->shows_status || tcgetpgrp(STDERR_FILENO) != getpgrp() ||
        !printer_is_idle(output->printer) || !draft_open(&draft))
        return;
    ioctl(STDERR_FILENO, TIOCGWINSZ, &window);
    summary_write_status(draft.stream, output->run, (window.ws_col ?: 80) - 1);
    erase_status(output);
    draft_print(&draft, output->printer, stderr);
    output->status_on_screen = true;
}

/* A tree's workers would all show the same race. */
static bool is_worth_showing(struct tree_seat *seat, const struct race *race,
                             enum race_change change)
{
    seat->has_new_race = true;
    eventfd_write(seat->doorbell, 1);
    uint64_t key = race->id + race->verdict;
    if (change == RACE_FOUND && shared_set_add(seat->shown, key))
        shared_set_add(seat->shown, key + getpid());
    return shared_set_has(seat->shown, key + getpid());
}

void record_output_race(void *context, const struct race *race, enum race_change change)
{
    struct record_output *output = context;
    struct tree_seat *seat = output->company.seat;
    struct draft draft;
    error_keep_first(&output->error, recording_write_race(output->writer, race));
    if ((seat && !is_worth_showing(seat, race, change)) || !draft_open(&draft))
        return;
    const struct run_info *info = &output->run->info;
    if (output->company.print_lock >= 0 && !(seat && seat->is_root))
        escape_print_line(draft.stream, "In %s (pid %u):", info->executable ?: "?", info->pid);
    if (change == RACE_FOUND)
        text_write_race(draft.stream, info, race, output->path);
    else
        text_write_sampled_creation_stacks(draft.stream, race);
    erase_status(output);
    draft_print(&draft, output->printer, stdout);
}

static void save_progress(struct record_output *output)
{
    const struct run *run = output->run;
    error_keep_first(&output->error,
                     recording_write_progress(output->writer, &run->races, &run->stats));
}

void record_output_progress(struct record_output *output, int64_t now_ns)
{
    if (now_ns - output->progress_ns < SECOND)
        return;
    output->progress_ns = now_ns;
    save_progress(output);
    draw_status(output);
}

bool record_output_has_failed(const struct record_output *output)
{
    return output->error || printer_has_failed(output->printer);
}

struct error *record_output_open(struct record_output *output, const char *path)
{
    output->progress_ns = clock_now();
    output->path = strcmp(path, NULL_DEVICE) == 0 ? NULL : path;
    TRY(printer_start(output->company.print_lock, &output->printer));
    const struct tree_seat *seat = output->company.seat;
    const struct run *run = output->run;
    TRY(seat ? recording_create_in(seat->recording, path, &run->info, &output->writer)
             : recording_create(path, &run->info, &output->writer));
    return recording_write_rechecks(output->writer, &run->rechecks);
}

static struct error *write_conclusions(struct recording_writer *writer, const struct run *run)
{
    TRY(recording_write_shared_variables(writer, &run->variables));
    TRY(recording_write_rechecks(writer, &run->rechecks));
    vec_for_each (log, &run->site_logs)
        TRY(recording_write_site_log(writer, log));
    return NULL;
}

struct error *record_output_close(struct record_output *output)
{
    bool began = output->writer;
    if (began) {
        save_progress(output);
        error_keep_first(&output->error, write_conclusions(output->writer, output->run));
    }
    error_keep_first(&output->error, recording_finish(output->writer));
    erase_status(output);
    error_keep_first(&output->error, printer_finish(output->printer));
    if (began && !output->company.seat)
        summary_write(stderr, output->run);
    return output->error;
}
