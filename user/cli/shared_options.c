#include "cli/shared_options.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>

struct error *parse_verdict(const char *option, const char *text, enum verdict *verdict)
{
    for (enum verdict each = VERDICT_POSSIBLE; each <= VERDICT_CONFIRMED; each++) {
        if (strcmp(text, verdict_name(each)) == 0) {
            *verdict = each;
            return NULL;
        }
    }
    return error_new("%s: '%s' is not a verdict; use confirmed or possible", option, text);
}

struct error *parse_fail_on(const char *text, enum verdict *weakest)
{
    return parse_verdict("--fail-on", text, weakest);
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
