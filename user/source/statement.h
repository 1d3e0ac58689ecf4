/* Judges an access by the text of the statement that the line table points to. */
#pragma once

#include "source/tokens.h"

enum source_evidence {
    SOURCE_UNKNOWN,
    SOURCE_ATOMIC,
    SOURCE_ASSEMBLY,
    SOURCE_UNTYPED, /* it reads as a plain assignment, but the types do not bear that out */
    SOURCE_PLAIN,
    SOURCE_MERGEABLE, /* a plain read, in a function that may have an atomic one too */
};

/* What the compiler knew a name as. It never saw the name of a macro. */
enum name_kind {
    NAME_UNDECLARED,
    NAME_ORDINARY,
    NAME_ATOMIC, /* something of that name is an atomic, or points to one */
};

struct statement_query {
    const char *source; /* the whole file */
    uint32_t line, column;
    bool is_rust, is_from_gcc;
    bool is_write;
    enum name_kind (*look_up)(void *context, const struct token *name);
    bool (*is_builtin)(void *context, struct token_run statement); /* of all its operators */
    void *context;
    const char *variable; /* that is read, such as `conn->stats.hits`; or NULL */
};

enum source_evidence statement_evidence(const struct statement_query *query);
