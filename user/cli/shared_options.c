#include "cli/shared_options.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>

#include "cli/commands.h"
#include "report/doubt.h"

static bool verdict_named(const char *text, enum verdict *verdict)
{
    for (enum verdict each = VERDICT_POSSIBLE; each <= VERDICT_CONFIRMED; each++) {
        if (strcmp(text, verdict_name(each)) == 0) {
            *verdict = each;
            return true;
        }
    }
    return false;
}

struct error *parse_verdict(const char *option, const char *text, enum verdict *verdict)
{
    if (verdict_named(text, verdict))
        return NULL;
    return error_new("%s: '%s' is not a verdict; use confirmed or possible", option, text);
}

struct error *parse_fail_on(const char *list, struct fail_on *fail_on)
{
    AUTO_FREE char *copy = xstrdup(list);
    for (char *rest = copy; rest;) {
        const char *word = strsep(&rest, ",");
        if (strcmp(word, "inconclusive") == 0)
            fail_on->inconclusive = true;
        else if (!verdict_named(word, &fail_on->verdict))
            return error_new("--fail-on: '%s' is neither inconclusive nor a verdict; use confirmed "
                             "or possible",
                             word);
    }
    return NULL;
}

static int status_of(bool has_race, struct doubt doubt, const struct fail_on *fail_on)
{
    if (has_race)
        return EXIT_RACE;
    return fail_on->inconclusive && doubt.cause ? EXIT_INCONCLUSIVE : EXIT_NO_RACE;
}

int status_of_run(const struct run *run, const struct fail_on *fail_on)
{
    return status_of(has_race(&run->races, fail_on->verdict), doubt_of(&run->stats, &run->rechecks),
                     fail_on);
}

int status_of_digest(const struct digest *digest, const struct fail_on *fail_on)
{
    bool any = false;
    vec_for_each (finding, &digest->findings)
        any |= finding->race.verdict >= fail_on->verdict;
    return status_of(any, doubt_of(&digest->stats, &digest->rechecks), fail_on);
}

bool has_race(const race_vec *races, enum verdict weakest)
{
    vec_for_each (race, races) {
        if (race->verdict >= weakest)
            return true;
    }
    return false;
}

static struct error *add_folder(pattern_vec *folders, const char *path, const char *option,
                                const char *contents)
{
    AUTO_CLOSE int fd = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (fd < 0)
        return error_new("%s: cannot open '%s': %s; give a folder of %s", option, path,
                         strerror(errno), contents);
    vec_push(folders, path);
    return NULL;
}

struct error *add_debug_folder(pattern_vec *folders, const char *path)
{
    return add_folder(folders, path, "--debug-dir", "debug files");
}

struct error *add_source_folder(pattern_vec *folders, const char *path)
{
    return add_folder(folders, path, "--source-dir", "source files");
}
