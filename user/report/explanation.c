#include "report/explanation.h"

#include <inttypes.h>

#include "base/escape.h"
#include "base/util.h"
#include "report/figures.h"

static bool has_sites(const struct explained *line)
{
    return line->stage > STAGE_NO_SITE;
}

void explanation_add(explanation *lines, struct explained added)
{
    vec_for_each (line, lines) {
        if (line->module != added.module || line->function != added.function ||
            line->file != added.file)
            continue;
        if (has_sites(line) && has_sites(&added) &&
            (line->line != added.line || line->is_load != added.is_load))
            continue;
        if (!has_sites(line) && added.stage > line->stage)
            *line = added;
        else {
            line->stage = MAX(line->stage, added.stage);
            line->is_shared |= added.is_shared;
            line->runs = count_sum(line->runs, added.runs);
            line->holds = count_sum(line->holds, added.holds);
        }
        return;
    }
    vec_push(lines, added);
}

static const char *reason_for(const struct explained *line)
{
    static const char *const reasons[] = {
        [STAGE_NOT_SCANNED] =
            "The sweep had not come this far. Record for longer, or use --coverage or --focus.",
        [STAGE_RUNTIME] = "It is a runtime's or an allocator's code, which is never probed.",
        [STAGE_UNSAFE] = "Its function is not safe to probe, so only its partners can be held.",
        [STAGE_NO_SITE] = "It has no store that can be sampled, or the options left it out.",
        [STAGE_NOT_PROBED] = "Its turn for a probe never came. Record for longer, or use --focus.",
        [STAGE_NOT_RUN] =
            "It did not run while it had a probe. Give it load; --focus keeps its probe in.",
        [STAGE_PRIVATE] = "It touched only its goroutine's stack, or nothing that was watched.",
        [STAGE_RETIRED] = "It was given up: it was suppressed or left out, or could not be probed.",
        [STAGE_NOT_HELD] = "The budget went to likelier sites. Use --focus, or raise --budget.",
        [STAGE_HELD] =
            "No other thread was seen at its addresses. A rare one needs --max-pause 200ms.",
        [STAGE_RACED] = "It is in a race, which `racewatch report` shows.",
    };
    if (line->stage == STAGE_HELD && line->is_shared)
        return "No hold showed a race. It is properly ordered, or its partner is rare and needs "
               "--max-pause 200ms.";
    return reasons[line->stage];
}

static void write_steps(FILE *out, const struct explained *line)
{
    if (!has_sites(line)) {
        fputs(line->stage < STAGE_UNSAFE ? "  not scanned\n" : "  scanned, not probed\n", out);
        return;
    }
    fprintf(out, "  %s: scanned, %s", line->is_load ? "load" : "store",
            line->stage == STAGE_NOT_PROBED ? "not probed" : "probed");
    if (line->stage == STAGE_NOT_RUN)
        fputs(", not seen to run", out);
    if (line->stage > STAGE_NOT_RUN)
        fprintf(out, ", ran at least %s, %s, %s%s", figure_count(line->runs, "time").text,
                line->is_shared ? "shared" : "not seen shared", line->holds ? "held " : "not held",
                line->holds ? figure_count(line->holds, "time").text : "");
    fputc('\n', out);
}

static int compare_lines(const void *first, const void *second)
{
    const struct explained *a = first, *b = second;
    return strcmp(a->file ?: "", b->file ?: "") ?: COMPARE(a->line, b->line) ?: COMPARE(a->is_load, b->is_load) ?: strcmp(a->function ?: "", b->function ?: "");
}

void explanation_write(FILE *out, explanation *lines)
{
    vec_sort(lines, compare_lines);
    vec_for_each (line, lines) {
        AUTO_FREE char *place =
            line->file ? xasprintf(" %s:%" PRIu32, line->file, line->line) : xstrdup("");
        escape_print_line(out, "%s%s (%s)", line->function ?: "??", place,
                          basename(line->module ?: "??"));
        write_steps(out, line);
        fprintf(out, "  %s\n", reason_for(line));
    }
}
