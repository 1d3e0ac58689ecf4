/* Values on the command line. Each parser takes all of `text` or leaves its result alone. */
#pragma once

#include <stdint.h>
#include <sys/types.h>

#include "base/error.h"
#include "base/quantity.h"
#include "model/options.h"

#define WATCH_MAX_SIZE 4096
#define NAME_MAX_LENGTH 253

struct error *parse_pid(const char *text, pid_t *pid);

/* A start time, in clock ticks since boot. */
struct error *parse_start_time(const char *text, uint64_t *ticks);

/* SYMBOL[:LEN] or 0xADDRESS[:LEN]. The symbol is interned. */
struct error *parse_watch(const char *text, struct watch_option *watch);

/* Any text of 1 to NAME_MAX_LENGTH bytes. It is interned. */
struct error *parse_name(const char *option, const char *text, const char **name);

/* NAMESPACE/NAME. Both are interned. */
struct error *parse_pod(const char *text, const char **namespace, const char **name);
