/* Values on the command line. Each parser takes all of `text` or leaves its result alone. */
#pragma once

#include <stdint.h>
#include <sys/types.h>

#include "base/error.h"
#include "sampler/options.h"

#define WATCH_MAX_SIZE 4096
#define NAME_MAX_LENGTH 253

enum bare_number {
    BARE_NUMBER_REFUSED,
    BARE_NUMBER_IS_SECONDS,
};

struct error *parse_pid(const char *text, pid_t *pid);

/* A positive duration such as 250us, 1.5m or 1h30m. `option` is named in errors. */
struct error *parse_duration(const char *option, const char *text, enum bare_number bare,
                             int64_t *ns);

/* Above 0% and at most 100%. "2%" gives 0.02. */
struct error *parse_percentage(const char *option, const char *text, double *share);

/* SYMBOL[:LEN] or 0xADDRESS[:LEN]. The symbol is interned. */
struct error *parse_watch(const char *text, struct watch_option *watch);

/* Any text of 1 to NAME_MAX_LENGTH bytes. It is interned. */
struct error *parse_name(const char *option, const char *text, const char **name);

/* NAMESPACE/NAME. Both are interned. */
struct error *parse_pod(const char *text, const char **namespace, const char **name);
