/* What a run found, covered and cost, for people. */
#pragma once

#include <stdio.h>

#include "model/digest.h"

void summary_write(FILE *out, const struct run *run);
/* The same in at most `width` columns, with no newline. */
void summary_write_status(FILE *out, const struct run *run, unsigned width);

void summary_write_digest(FILE *out, const struct digest *digest);
/* With coverage and cost on one line. */
void summary_write_brief(FILE *out, const struct digest *digest);

/* Its host, pod, container, executable, pid and build, unescaped. The caller frees it. */
char *summary_name_process(const struct run_info *info);
