/*
 * Compilers list an assignment's store under its operator, and whatever comes out of a macro, a
 * builtin or a call under that name. So the value that is assigned does not matter. Three things
 * can still put an atomic store under an operator:
 *
 * - An _Atomic target, which its type and its instruction give away.
 * - A pragma before the statement, perhaps from a macro.
 * - In C++ and Rust, code that was inlined without a trace: an overloaded operator, or in C++ the
 *   destructor of a temporary. That one writes something other than the target.
 */
#include "source/statement_write.h"

#include "base/util.h"

#define ASSIGNMENTS "= += -= *= /= %= &= |= ^= <<= >>= ++ --"

static const struct token *find_token(struct token_run run, const char *words)
{
    for (const struct token *token = run.first; token < run.end; token++)
        if (token_is(token, words))
            return token;
    return NULL;
}

/* rustc lists an assignment at its start, and gcc may list it at the operator that makes its value.
 */
static const struct token *operator_at_anchor(const struct reading *reading)
{
    const struct statement_query *query = reading->query;
    const struct token *anchor = reading->anchor, *first = reading->statement.first;
    if (anchor->column != query->column || anchor >= reading->statement.end)
        return NULL;
    if (query->is_rust)
        return anchor == first && !token_is(anchor, "let")
                   ? find_token(reading->statement, ASSIGNMENTS)
                   : NULL;
    if (token_is(anchor, ASSIGNMENTS))
        return anchor;
    bool is_in_value = query->is_from_gcc && anchor->kind == TOKEN_PUNCTUATION &&
                       !is_call(reading->file, anchor - 1) && !token_is(anchor, ")") &&
                       !calls_atomic(reading);
    return is_in_value ? find_token((struct token_run){first, anchor}, ASSIGNMENTS) : NULL;
}

/* A macro for a pragma stands before the start of the statement proper. */
static bool may_make_atomic(const struct reading *reading, const struct token *token)
{
    if (token->kind == TOKEN_DIRECTIVE)
        return token_contains(token, "atomic");
    if (token->kind != TOKEN_NAME)
        return token_is(token, "\\");
    const struct token *next = token + 1;
    enum name_kind kind = kind_of(reading, token);
    if (kind == NAME_ATOMIC)
        return reading->query->is_c; /* elsewhere the target's own type is looked up */
    return kind == NAME_UNDECLARED && !token_is(token - 1, "[ . ->") &&
           (next->kind != TOKEN_PUNCTUATION || token_is(next, "( * ++ -- ::"));
}

/* If the preprocessor ran by itself, as under distcc, the columns are those of its output. */
static bool follows_macro_on_line(const struct reading *reading)
{
    for (const struct token *token = reading->anchor;
         token-- > reading->file.first && token->line == reading->anchor->line;)
        if (token < reading->statement.first && token->kind == TOKEN_NAME &&
            token_is(token + 1, "( ;") && kind_of(reading, token) == NAME_UNDECLARED)
            return true;
    return false;
}

/* Whether the target ends in the name of what was written, apart from its subscripts. */
static bool is_what_was_written(const struct reading *reading, struct token_run target)
{
    const struct token *last = target.end - 1;
    while (last && last >= target.first && token_is(last, "]"))
        last = opener_of(target, last) ? opener_of(target, last) - 1 : NULL;
    return last && last >= target.first && reading->variable &&
           is_same_name(last, reading->variable);
}

static bool is_builtin(const struct reading *reading, struct token_run target, bool is_prefix)
{
    const struct statement_query *query = reading->query;
    struct token_run run = reading->statement;
    while (run.first->kind == TOKEN_DIRECTIVE)
        run.first++;
    bool is_its_update = query->is_update && !token_is(target.end, "=");
    if (!is_prefix && (query->is_rust || is_its_update || is_what_was_written(reading, target)))
        run.end = target.end + 1;
    return query->is_builtin(query->context, run);
}

struct statement_finding judge_write(const struct reading *reading)
{
    const struct token *assignment = operator_at_anchor(reading);
    if (!assignment)
        return (struct statement_finding){.evidence = calls_atomic(reading) ? SOURCE_ATOMIC
                                                                            : SOURCE_UNKNOWN};

    bool is_prefix = token_is(assignment, "++ --") && assignment + 1 < reading->statement.end &&
                     (assignment[1].kind == TOKEN_NAME || token_is(assignment + 1, "( *"));
    struct token_run target = {reading->statement.first,
                               is_prefix ? reading->statement.end : assignment};
    bool is_prefixed = follows_macro_on_line(reading);
    for (const struct token *token = target.first; token < target.end; token++)
        is_prefixed |= may_make_atomic(reading, token);
    if (is_prefixed && !reading->query->is_rust)
        return (struct statement_finding){.evidence = SOURCE_PREFIXED};
    return (struct statement_finding){
        .evidence = is_builtin(reading, target, is_prefix) ? SOURCE_PLAIN : SOURCE_UNTYPED,
        .is_volatile = find_token(target, "volatile") != NULL,
    };
}
