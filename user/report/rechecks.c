#include "report/rechecks.h"

#include <inttypes.h>

#include "base/escape.h"
#include "base/util.h"
#include "report/figures.h"

const char *recheck_result_words(enum recheck_result result)
{
    static const char *const words[RECHECK_RESULT_COUNT] = {
        [RECHECK_STILL_THERE] = "still there",
        [RECHECK_POSSIBLE] = "possibly still there",
        [RECHECK_NOT_SEEN] = "not seen",
        [RECHECK_NOT_EXERCISED] = "not exercised",
    };
    return words[result];
}

static char *place_of(const struct frame *frame)
{
    if (!frame->function)
        return xasprintf("%s+0x%" PRIx64, frame_module_name(frame), frame->module_address);
    if (!frame->file)
        return xstrdup(frame->function);
    return xasprintf("%s %s:%" PRIu32, frame->function, basename(frame->file), frame->line);
}

static char *where_now(const struct recheck_side *side)
{
    if (side->line == side->frame.line || !side->is_found)
        return xstrdup("");
    return side->line ? xasprintf(" (now line %" PRIu32 ")", side->line)
                      : xstrdup(" (no access on that line now)");
}

static char *fate_of(const struct recheck_side *side)
{
    if (!side->is_found)
        return xstrdup(": no longer in the binary");
    if (!side->sites)
        return xstrdup(side->runs ? ": ran, and cannot be held"
                                  : ": takes no probe, and was not seen to run");
    if (!side->runs)
        return xstrdup(": never ran");
    return side->holds ? xasprintf(": ran, and was held %s", figure_count(side->holds, "time").text)
                       : xstrdup(": ran, and was never held");
}

static void write_side(FILE *out, const struct recheck_side *side, bool was_seen)
{
    if (!recheck_side_is_known(side)) {
        fputs("    The report had no stack for the other side.\n", out);
        return;
    }
    AUTO_FREE char *place = place_of(&side->frame);
    AUTO_FREE char *now = where_now(side);
    AUTO_FREE char *fate = was_seen ? xstrdup("") : fate_of(side);
    escape_print_line(out, "    %-5s %s%s%s", access_kind_name(side->kind), place, now, fate);
}

static void write_recheck(FILE *out, const struct recheck *recheck)
{
    fprintf(out, "  %s", recheck_result_words(recheck_result(recheck)));
    if (recheck->race_id)
        fprintf(out, ": race %016" PRIx64, recheck->race_id);
    if (recheck_is_ordered(recheck))
        fputs(", and now ordered: each side was seen to wait for the other", out);
    fputc('\n', out);
    for (int side = 0; side < 2; side++)
        write_side(out, &recheck->sides[side], recheck->race_id);
}

void rechecks_write(FILE *out, const recheck_vec *rechecks)
{
    if (!rechecks->count)
        return;
    fprintf(out, "Rechecked %s", figure_count(rechecks->count, "race").text);
    const char *before = ":";
    for (enum recheck_result result = 0; result < RECHECK_RESULT_COUNT; result++) {
        if (!rechecks_count(rechecks, result))
            continue;
        fprintf(out, "%s %zu %s", before, rechecks_count(rechecks, result),
                recheck_result_words(result));
        before = ",";
    }
    fputc('\n', out);
    for (enum recheck_result result = 0; result < RECHECK_RESULT_COUNT; result++) {
        vec_for_each (recheck, rechecks) {
            if (recheck_result(recheck) == result)
                write_recheck(out, recheck);
        }
    }
}

void rechecks_write_absent(FILE *out, const recheck_vec *rechecks)
{
    size_t absent = 0;
    vec_for_each (recheck, rechecks) {
        const struct recheck_side *sides = recheck->sides;
        absent += (recheck_side_is_known(&sides[0]) && !sides[0].is_found) ||
                  (recheck_side_is_known(&sides[1]) && !sides[1].is_found);
    }
    if (absent)
        fprintf(out,
                "racewatch: warning: %zu of %s to recheck %s a side that is not in this program\n",
                absent, figure_count(rechecks->count, "race").text, absent == 1 ? "has" : "have");
}
