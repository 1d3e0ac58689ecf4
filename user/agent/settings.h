/* The kinds of value in the configuration, and what each may be. */
#pragma once

#include <stdbool.h>
#include <sys/socket.h>

#include "agent/document.h"
#include "base/vec.h"

#define MIB (UINT64_C(1) << 20)

typedef VEC(const char *) path_vec;

struct listen_address {
    const char *text, *where;
    struct sockaddr_storage address;
    socklen_t size;       /* 0 for none */
    bool is_any_protocol; /* `address` is [::], and stands for IPv4's addresses too */
};

/* Into a `const char *`. */
value_reader read_name, read_path, read_token_file, read_server, read_unit, read_label;
value_reader read_paths;  /* into a path_vec; each must be readable */
value_reader read_share;  /* into a double */
value_reader read_size;   /* into a uint64_t */
value_reader read_listen; /* into a struct listen_address */

/* `range` gives `least` and `most` in words. */
struct error *read_duration(const struct value *value, int64_t *ns, int64_t least, int64_t most,
                            const char *range);
bool parse_address(const char *text, struct listen_address *listen);
