/*
 * A read has no operator, so the statement must name what was read. An optimiser also moves loads
 * as it never does stores, and may leave one under the position of the code next to it. So a read
 * is plain only if neither the statement nor its neighbours have a call or a macro to hide an
 * atomic.
 */
#include "source/statement_read.h"

#include "base/util.h"

static bool is_innocent(const struct reading *reading, const struct token *token)
{
    if (token->kind == TOKEN_DIRECTIVE || token_is(token, "\\") || is_call(reading->file, token))
        return false;
    return token->kind != TOKEN_NAME || kind_of(reading, token) == NAME_ORDINARY;
}

static bool may_hide_access(const struct reading *reading, const struct token *token)
{
    struct token_run file = reading->file;
    if (token->kind == TOKEN_DIRECTIVE)
        return token_contains(token, "pragma"); /* as in `#pragma omp atomic read` */
    if (token->kind != TOKEN_NAME || token + 1 == file.end)
        return false;
    if (is_call(file, token) && (has_atomic_prefix(token) || token_is(token, "load store")))
        return true;

    bool starts_statement = token > file.first && ends_preamble(file, token - 1);
    bool is_alone = starts_statement && token_is(token + 1, ";");
    return (is_call(file, token) || is_alone) && kind_of(reading, token) == NAME_UNDECLARED;
}

/* Walks by `step` to the far end of the next statement, and to the end of that line. */
static bool neighbour_may_hide_access(const struct reading *reading, const struct token *from,
                                      int step)
{
    bool has_code = false, is_complete = false;
    const struct token *last = step < 0 ? reading->file.first : reading->file.end - 1;
    for (int seen = 0; from != last; seen++) {
        const struct token *token = from + step;
        bool completes = has_code && is_separator(token);
        bool leaves_function = token->column == 1 && reading->statement.first->column > 1 &&
                               token_is(token, step < 0 ? "{" : "}");
        if (leaves_function || ((is_complete || completes) && token->line != from->line))
            return false;
        if (seen == MAX_STATEMENT_TOKENS || may_hide_access(reading, token))
            return true;
        is_complete |= completes;
        has_code |= token->kind == TOKEN_NAME && !token_is(token, "else do");
        from = token;
    }
    return false;
}

static bool hides_nothing(const struct reading *reading)
{
    struct token_run statement = reading->statement;
    for (const struct token *token = statement.first; token < statement.end; token++)
        if (!is_innocent(reading, token))
            return false;
    return !defines_any(reading->query->source, statement) &&
           !neighbour_may_hide_access(reading, statement.first, -1) &&
           !neighbour_may_hide_access(reading, statement.end, +1);
}

static bool function_is_innocent(const struct reading *reading)
{
    const struct token *token = reading->statement.first;
    for (const struct token *opener; (opener = opener_of(reading->file, token));)
        token = opener;
    for (int depth = 0; token < reading->file.end && is_innocent(reading, token); token++) {
        depth += token_is(token, "{") - token_is(token, "}");
        if (!depth)
            return true;
    }
    return false;
}

static bool is_unary_ampersand(const struct token *token)
{
    const struct token *before = token - 1;
    return token_is(token, "&") && (token_is(before, "return") ||
                                    (before->kind == TOKEN_PUNCTUATION && !token_is(before, "]")));
}

static const struct token *after_subscripts(struct token_run file, const struct token *name)
{
    const struct token *token = name + 1;
    for (int depth = 0; token + 1 < file.end && (depth || token_is(token, "[")); token++)
        depth += token_is(token, "[") - token_is(token, "]");
    return token;
}

/*
 * An array's name, and in C++ a whole argument, may pass only an address. The optimiser may then
 * load it for the callee, ahead of the callee's guard.
 */
static bool may_be_passed_by_address(const struct reading *reading, const struct token *name)
{
    const struct token *next = after_subscripts(reading->file, name);
    const struct token *opener = opener_of(reading->statement, name);
    if (next == name + 1 && ends_with(reading->query->variable, "]"))
        return true;
    return !reading->query->is_c && name != reading->anchor && opener && token_is(next, ", ) }") &&
           !token_is(opener - 1, CONTROL_WORDS);
}

static bool is_mention(const struct reading *reading, const struct token *token)
{
    return is_same_name(token, reading->variable) && !token_is(token + 1, "=");
}

/*
 * Where the statement last names the variable, since an earlier name may be another object's. NULL
 * if it may want only an address or a size.
 */
static const struct token *find_variable(const struct reading *reading)
{
    const struct token *name = NULL;
    bool takes_address = false;
    for (const struct token *token = reading->statement.first;
         reading->variable && token < reading->statement.end; token++) {
        bool declares_reference =
            token_is(token, "& &&") && token + 2 < reading->file.end && token_is(token + 2, "=");
        takes_address |=
            token_is(token, "sizeof") || is_unary_ampersand(token) || declares_reference;
        if (!is_mention(reading, token))
            continue;
        if (takes_address || may_be_passed_by_address(reading, token))
            return NULL;
        name = token;
    }
    return name;
}

/* A macro may hide a condition, or a `return`. */
static bool may_skip_what_follows(const struct reading *reading, const struct token *token)
{
    if (token == reading->statement.first && token_is(token, "if while switch return"))
        return false;
    if (token->kind == TOKEN_DIRECTIVE || token_is(token, "{ } ? : && || and or " STATEMENT_WORDS))
        return true;
    bool is_alone = is_separator(token - 1) && token[1].kind != TOKEN_NAME;
    return token->kind == TOKEN_NAME && (is_alone || is_call(reading->file, token)) &&
           kind_of(reading, token) == NAME_UNDECLARED;
}

static bool may_skip(const struct reading *reading, const struct token *from,
                     const struct token *name)
{
    while (from < name && !may_skip_what_follows(reading, from))
        from++;
    return from < name;
}

static bool is_read_on_entry(const struct reading *reading, const struct token *name)
{
    uint32_t first_line = reading->query->function_line;
    const struct token *body = opener_of(reading->file, reading->statement.first);
    for (const struct token *before = reading->file.first; before < body; before++)
        if (before->line >= first_line && token_is(before, "{"))
            return false;
    /* A load that was moved from a later statement may have taken this one's position. */
    const struct token *token = body + 1;
    for (int depth = 1; depth && token + 1 < reading->file.end; token++) {
        depth += token_is(token, "{") - token_is(token, "}");
        name = token > name && is_mention(reading, token) ? token : name;
    }
    return first_line && body->line >= first_line && !may_skip(reading, body + 1, name);
}

static bool has_effect(const struct reading *reading)
{
    const struct statement_query *query = reading->query;
    for (const struct token *token = reading->statement.first; token <= reading->statement.end;
         token++)
        if (token->line == query->effect_line && token->column == query->effect_column)
            return true;
    return false;
}

static enum source_evidence judge_atomicity(const struct reading *reading, const struct token *name)
{
    const struct statement_query *query = reading->query;
    if (calls_atomic(reading))
        return SOURCE_ATOMIC;
    if (!name || !hides_nothing(reading))
        return SOURCE_UNKNOWN;
    if (!query->is_builtin(query->context, reading->statement))
        return SOURCE_UNTYPED;
    return function_is_innocent(reading) ? SOURCE_PLAIN : SOURCE_MERGEABLE;
}

struct statement_finding judge_read(const struct reading *reading)
{
    const struct token *name = reading->query->is_rust ? NULL : find_variable(reading);
    struct statement_finding finding = {.evidence = judge_atomicity(reading, name)};
    if (name) {
        finding.is_at_variable = is_same_name(name, reading->anchor) &&
                                 reading->anchor->column == reading->query->column;
        finding.has_effect = has_effect(reading);
        finding.is_conditional = may_skip(reading, reading->statement.first, name);
        finding.is_read_on_entry = is_read_on_entry(reading, name);
    }
    return finding;
}
