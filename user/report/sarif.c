/*
 * SARIF 2.1.0, as GitHub's code scanning takes it. Results are written one at a time, one a line.
 */
#include "base/util.h"
#include "base/version.h"
#include "report/formats.h"
#include "report/sarif_result.h"

#define SCHEMA \
    "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"

static void write_value(FILE *out, const char *before, json_t *value)
{
    fputs(before, out);
    json_dumpf(value, out, JSON_COMPACT);
    json_decref(value);
}

/* A reader may take a result's absence for a fix, so it is told when some may be missing. */
static json_t *invocation(const struct digest *digest)
{
    json_t *notes = digest_is_complete(digest)
                        ? json_array()
                        : json_pack("[{ss s{ss}}]", "level", "warning", "message", "text",
                                    "A recording is incomplete, so races may be missing.");
    return json_pack("{sb so}", "executionSuccessful", true, "toolExecutionNotifications", notes);
}

struct error *sarif_write(FILE *out, const struct digest *digest,
                          const struct format_options *options)
{
    fputs("{\"$schema\":\"" SCHEMA "\",\"version\":\"2.1.0\",\"runs\":[{", out);
    write_value(out, "\n\"tool\":",
                json_pack("{s{ss ss so}}", "driver", "name", "racewatch", "version",
                          RACEWATCH_VERSION, "rules", sarif_rules()));
    write_value(out, ",\n\"invocations\":", json_pack("[o]", invocation(digest)));

    struct source_root root = source_root_of(options->source_root);
    fputs(",\n\"results\":[", out);
    for (size_t i = 0; i < digest->findings.count; i++)
        write_value(out, i ? ",\n" : "\n", sarif_result(digest, &digest->findings.items[i], &root));
    fputs("\n]}]}\n", out);
    source_root_free(&root);
    return NULL;
}
