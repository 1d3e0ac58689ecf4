/* A statement among its file's tokens, and what both a read and a write ask of it. */
#pragma once

#include "source/statement_query.h"

#define MAX_STATEMENT_TOKENS 256

#define CONTROL_WORDS "if for while switch"
#define VALUE_WORDS                                                                              \
    "NULL nullptr true false this sizeof char short int long signed unsigned float double bool " \
    "_Bool void const volatile struct union enum"
#define STATEMENT_WORDS \
    CONTROL_WORDS " else do return break continue goto case default __attribute__"

struct reading {
    const struct statement_query *query;
    struct token_run file;
    struct token_run statement; /* without what ends it */
    const struct token *anchor;
    const struct token *variable; /* the last name in its path, or NULL */
};

/* The bracket that is open at `token`, or NULL. */
const struct token *opener_of(struct token_run file, const struct token *token);
bool is_separator(const struct token *token);
/* Whether a statement starts after `token`, as one does after `else` or `if (...)`. */
bool ends_preamble(struct token_run file, const struct token *token);
bool is_call(struct token_run file, const struct token *token);
bool is_same_name(const struct token *a, const struct token *b);
bool has_atomic_prefix(const struct token *name);
bool calls_atomic(const struct reading *reading);
enum name_kind kind_of(const struct reading *reading, const struct token *name);
bool lines_are_renumbered(struct token_run file);
