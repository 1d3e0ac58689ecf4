#include "cli/record_output.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include "base/clock.h"
#include "report/summary.h"
#include "report/text.h"

static void keep_first(struct record_output *output, struct error *error)
{
    if (output->error)
        error_free(error);
    else
        output->error = error;
}

static void erase_status(struct record_output *output)
{
    if (output->status_on_screen)
        fputs("\r\033[K", stderr);
    output->status_on_screen = false;
}

static void draw_status(struct record_output *output)
{
    struct winsize window = {0};
    if (!output->shows_status || tcgetpgrp(STDERR_FILENO) != getpgrp())
        return;
    ioctl(STDERR_FILENO, TIOCGWINSZ, &window);
    erase_status(output);
    summary_write_status(stderr, output->run, (window.ws_col ?: 80) - 1);
    output->status_on_screen = true;
}

void record_output_race(void *context, const struct race *race, enum race_change change)
{
    struct record_output *output = context;
    keep_first(output, recording_write_race(output->writer, race));
    if (change != RACE_FOUND)
        return;
    erase_status(output);
    text_write_race(stdout, &output->run->info, race);
    if (fflush(stdout) != 0 || ferror(stdout))
        keep_first(output, error_from_errno("cannot write to standard output"));
}

static void save_progress(struct record_output *output)
{
    const struct run *run = output->run;
    keep_first(output, recording_write_progress(output->writer, &run->races, &run->stats));
}

void record_output_progress(struct record_output *output, int64_t now_ns)
{
    if (now_ns - output->progress_ns < SECOND)
        return;
    output->progress_ns = now_ns;
    save_progress(output);
    draw_status(output);
}

struct error *record_output_finish(struct record_output *output)
{
    if (!output->writer)
        return NULL;
    save_progress(output);
    keep_first(output, recording_finish(output->writer));
    erase_status(output);
    summary_write(stderr, output->run);
    return output->error;
}
