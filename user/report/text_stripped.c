#include "report/text_stripped.h"

#include <inttypes.h>

#include "base/escape.h"
#include "base/util.h"

#define PLAIN_IN_SHELL "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789+,-./:=@_"

void text_write_global(FILE *out, const struct race *race)
{
    const struct global *global = &race->accesses[1].global;
    if (!global->module)
        return;
    AUTO_FREE char *section =
        global->section ? xasprintf(" (%s+0x%" PRIx64 ")", global->section, global->section_offset)
                        : NULL;
    escape_print_line(out, "  Global: %s+0x%" PRIx64 "%s", basename(global->module),
                      global->module_address, section ?: "");
}

/* A debug file may have given it a line since it was recorded. */
static bool shows_code(const struct access *access)
{
    const struct frame *top = access_top(access);
    return access->code && top->module && !top->file;
}

static void write_instructions(FILE *out, const char *subject, const struct access *access)
{
    const struct frame *top = access_top(access);
    escape_print_line(out, "  Code of %s, at %s+0x%" PRIx64 ":", subject, frame_module_name(top),
                      top->module_address);
    AUTO_FREE char *lines = xstrdup(access->code);
    for (char *rest, *line = strtok_r(lines, "\n", &rest); line; line = strtok_r(NULL, "\n", &rest))
        escape_print_line(out, "    %s", line);
    if (access->nearest_symbol && !top->function)
        escape_print_line(out, "    Nearest exported symbol, which is another function: %s",
                          access->nearest_symbol);
}

static char *shell_word(const char *text)
{
    if (!text[strspn(text, PLAIN_IN_SHELL)])
        return xstrdup(text);
    char *word = xcalloc(strlen(text) + 1, strlen("'\\''")), *end = stpcpy(word, "'");
    for (; *text; text++)
        end = *text == '\'' ? stpcpy(end, "'\\''") : mempcpy(end, text, 1);
    *end = '\'';
    return word;
}

static void write_report_command(FILE *out, const struct race *race, const char *recording)
{
    AUTO_FREE char *path = shell_word(recording);
    fputs("  For names and lines, put the debug files or the unstripped builds in DIR, and run:\n",
          out);
    escape_print_line(out, "    racewatch report --debug-dir DIR --id %016" PRIx64 " %s%s",
                      race->id, *recording == '-' ? "-- " : "", path);
}

static void write_addr2line_command(FILE *out, const struct race *race, int side)
{
    const struct frame *top = access_top(&race->accesses[side]);
    escape_print_line(out,
                      "  For its line, with FILE the debug file or the unstripped build of %s:",
                      frame_module_name(top));
    fprintf(out, "    addr2line -fiCe FILE 0x%" PRIx64 "\n",
            top->module_address - access_starts_at_return(race->accesses, side));
}

void text_write_code(FILE *out, const struct race *race, const char *recording)
{
    const struct access *accesses = race->accesses;
    bool is_one = frame_same_place(access_top(&accesses[0]), access_top(&accesses[1]));
    bool suits_report = false;
    for (int side = is_one; side < 2; side++) {
        if (!shows_code(&accesses[side]))
            continue;
        AUTO_FREE char *subject = is_one ? xstrdup("both")
                                         : xasprintf("the %s%s", side ? "previous " : "",
                                                     access_kind_name(accesses[side].kind));
        write_instructions(out, subject, &accesses[side]);
        /* `report` finds debug files by build id. */
        if (recording && access_top(&accesses[side])->build_id)
            suits_report = true;
        else
            write_addr2line_command(out, race, side);
    }
    if (suits_report)
        write_report_command(out, race, recording);
}
