/*
 * Writes to stdout and stderr from a thread of its own, so that a full pipe never stalls sampling.
 */
#pragma once

#include <stdbool.h>
#include <stdio.h>

#include "base/error.h"

struct printer;

/* Processes whose printers have the same file as `lock` never mix their texts. -1 is none. */
struct error *printer_start(int lock, struct printer **started);
/* Waits until all has been written. Fails if stdout did. NULL is fine. */
struct error *printer_finish(struct printer *printer);

/* Takes `text`. Texts are written in order, each flushed at once. */
void printer_print(struct printer *printer, FILE *stream, char *text);
bool printer_is_idle(const struct printer *printer);
bool printer_has_failed(const struct printer *printer);
