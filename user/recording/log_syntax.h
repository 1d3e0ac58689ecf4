/*
 * The lines of a race report. Anything may stand before one, so each is known by its end or by a
 * landmark. A line that matches is cut up in place, and the results point into it.
 */
#pragma once

#include "model/race.h"

struct log_heading {
    enum access_kind kind;
    uint32_t size;
    bool is_previous, is_go;
    size_t prefix_words;
};

/* Previous write of size 4 at 0x7b04 by thread T1: */
bool log_parse_heading(char *line, struct log_heading *heading);

/* main.(*Box[...]).Put() */
bool log_parse_go_function(char *line, struct frame *frame, size_t *prefix_words);

/* /src/main.go:8 +0x3d; `prefix_words` is that of the function's line. */
bool log_parse_go_location(char *line, size_t prefix_words, struct frame *frame);

/* #0 work(void*) /src/a.cc:8:47 (server+0xd44b7) (BuildId: a29e) */
bool log_parse_native_frame(char *line, struct frame *frame, size_t *number);

/* Location is global 'hits' of size 4; NULL for any other line. */
const char *log_parse_global(char *line);
