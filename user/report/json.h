/* The parts of the JSON report, for others that embed them. docs/exports.md describes every key. */
#pragma once

#include <jansson.h>

#include "report/formats.h"

/* Escaped, or null. */
json_t *json_text(const char *untrusted);
/* The whole report, but with "races" empty. Call it before the others. */
json_t *json_report_head(const struct digest *digest);
/* One item of "races". */
json_t *json_race(const struct digest *digest, const struct finding *finding);

/* One race of one run as a single line, for logs. */
void json_write_race_line(FILE *out, const struct run_info *info, const struct race *race);
