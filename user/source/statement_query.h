/* What is asked of a statement, and what it answers. */
#pragma once

#include "source/tokens.h"

enum source_evidence {
    SOURCE_UNKNOWN,
    SOURCE_ATOMIC,
    SOURCE_ASSEMBLY,
    SOURCE_PREFIXED, /* an assignment, after a pragma or a macro that may make it atomic */
    SOURCE_UNTYPED,  /* it reads as a plain assignment, but the types do not bear that out */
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
    bool is_c, is_rust, is_from_gcc;
    bool is_write, is_update;
    enum name_kind (*look_up)(void *context, const struct token *name);
    bool (*is_builtin)(void *context, struct token_run run); /* of all its operators */
    void *context;
    const char *variable;                /* that is accessed, such as `conn->stats.hits`; or NULL */
    uint32_t function_line;              /* where the function is declared; 0 if it is inlined */
    uint32_t effect_line, effect_column; /* of what depends on the value that is read; or 0 */
};

struct statement_finding {
    enum source_evidence evidence;
    const char *macro; /* that the access comes out of, if that is all that is known; interned */
    bool is_volatile;  /* by a cast */

    /* Of a read, if the statement names the variable. */
    bool is_at_variable;   /* the position is that of the name itself */
    bool has_effect;       /* that of the effect is in the statement too */
    bool is_conditional;   /* the statement may run without coming to the name */
    bool is_read_on_entry; /* nor can anything before it keep the function from that */
};
