#include "cli/report_output.h"

#include <signal.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "recording/output.h"

#define SHELL_CANNOT_RUN 126
#define SHELL_CANNOT_FIND 127
#define USUAL_PAGER "command -v less >/dev/null || exit 127; exec less"

/* What a shell's `>` would leave: an earlier file's mode, else the umask's. */
static mode_t mode_for(const char *path)
{
    struct stat earlier;
    if (lstat(path, &earlier) == 0)
        return earlier.st_mode & DEFFILEMODE;
    mode_t mask = umask(0);
    umask(mask);
    return DEFFILEMODE & ~mask;
}

/* A full disk must show before anything beside the earlier file is replaced. */
static struct error *write_beside(const struct report_options *options, const struct digest *digest,
                                  const struct output *output)
{
    if (!options->format->write_beside)
        return NULL;
    if (output->temporary && fsync(output->fd))
        return error_from_errno("cannot write %s", output->path);
    return options->format->write_beside(digest, &options->settings);
}

static struct error *write_to_file(const struct report_options *options,
                                   const struct digest *digest, const char *report, size_t size)
{
    const char *path = options->settings.output_path;
    struct output output;
    TRY(output_open(path, EARLIER_REPLACED, mode_for(path), &output));
    struct error *error = output_write(&output, report, size);
    if (!error)
        error = write_beside(options, digest, &output) ?: output_publish(&output);
    output_close(&output);
    return error;
}

/* False if there is no pager to be had. */
static bool page(const char *report, size_t size)
{
    const char *command = getenv("RACEWATCH_PAGER") ?: getenv("PAGER") ?: USUAL_PAGER;
    if (!*command)
        return false;
    setenv("LESS", "FRX", false); /* pass colour on, and stay out of the way of a short report */
    if (getenv("SUDO_UID"))
        setenv("LESSSECURE", "1", true); /* leave to run racewatch is not leave to run a shell */
    FILE *pager = popen(command, "we");
    if (!pager)
        return false;

    /* The reader may quit early, and ^C is the pager's to handle. */
    signal(SIGPIPE, SIG_IGN);
    signal(SIGINT, SIG_IGN);
    fwrite(report, 1, size, pager);
    int status = pclose(pager);
    return status < 0 || !WIFEXITED(status) ||
           (WEXITSTATUS(status) != SHELL_CANNOT_RUN && WEXITSTATUS(status) != SHELL_CANNOT_FIND);
}

static struct error *make_report(const struct report_options *options, const struct digest *digest,
                                 char **report, size_t *size)
{
    FILE *memory = open_memstream(report, size);
    if (!memory)
        return error_from_errno("cannot build the report");
    struct error *error = options->format->write(memory, digest, &options->settings);
    bool truncated = ferror(memory);
    if (fclose(memory) || truncated)
        return error ?: error_from_errno("cannot build the report");
    return error;
}

struct error *report_output_write(const struct report_options *options, const struct digest *digest)
{
    /* Past `ulimit -f`, fail and clean up rather than die. */
    signal(SIGXFSZ, SIG_IGN);

    AUTO_FREE char *report = NULL;
    size_t size = 0;
    TRY(make_report(options, digest, &report, &size));
    if (options->settings.output_path)
        return write_to_file(options, digest, report, size);
    if (options->uses_pager && page(report, size))
        return NULL;
    if (fwrite(report, 1, size, stdout) < size || fflush(stdout))
        return error_from_errno("cannot write to standard output");
    return NULL;
}
