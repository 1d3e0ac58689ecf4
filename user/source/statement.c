/*
 * There is no preprocessor here, so a store is called plain only when four things agree:
 *
 * - The column. Compilers put an assignment at its operator, but whatever comes out of a macro or
 *   a builtin at that name. A source file that has changed seldom has an operator just there.
 * - The names. The statement calls nothing, and the compiler knew every name in it, which it does
 *   not of a macro, wherever that was defined.
 * - The types. No operator in it is overloaded.
 * - The neighbours. An optimiser may leave a store under the position of the code next to it, so
 *   nothing there may be able to hide an atomic store.
 *
 * A read has no operator, so in place of the column the statement must name what was read.
 */
#include "source/statement.h"

#include <strings.h>

#include "base/util.h"

#define MAX_STATEMENT_TOKENS 256

#define ASSIGNMENTS "= += -= *= /= %= &= |= ^= <<= >>= ++ --"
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
};

static const struct token *find_anchor(const struct reading *reading)
{
    const struct statement_query *query = reading->query;
    for (const struct token *token = reading->file.first; token < reading->file.end; token++)
        if (token->line == query->line && token->column + token->length > query->column)
            return token;
    return NULL;
}

/* The bracket that is open at `token`, or NULL. */
static const struct token *opener_of(struct token_run file, const struct token *token)
{
    for (size_t depth = 0; token > file.first;) {
        token--;
        if (token->kind != TOKEN_PUNCTUATION)
            continue;
        if (token_is(token, ") ] }"))
            depth++;
        else if (token_is(token, "( [ {") && depth-- == 0)
            return token;
    }
    return NULL;
}

static bool is_separator(const struct token *token)
{
    return token_is(token, "; { }");
}

/* Whether a statement starts after `token`, as one does after `else` or `if (...)`. */
static bool ends_preamble(struct token_run file, const struct token *token)
{
    if (is_separator(token) || token_is(token, "else do"))
        return true;
    if (!token_is(token, ")"))
        return false;
    struct token_run near = {token - MIN(token - file.first, MAX_STATEMENT_TOKENS), token};
    const struct token *opener = opener_of(near, token);
    return opener && opener > file.first && token_is(opener - 1, CONTROL_WORDS);
}

/* False if it is too long to be judged, or the file ends in it. */
static bool find_statement(struct reading *reading)
{
    struct token_run file = reading->file, run = {reading->anchor, reading->anchor};
    while (run.first > file.first && run.end - run.first < MAX_STATEMENT_TOKENS &&
           !ends_preamble(file, run.first - 1))
        run.first--;
    while (run.end < file.end && run.end - run.first < MAX_STATEMENT_TOKENS &&
           !ends_preamble(file, run.end))
        run.end++;
    reading->statement = run;
    return run.end < file.end && run.end - run.first < MAX_STATEMENT_TOKENS;
}

static bool is_call(struct token_run file, const struct token *token)
{
    return token->kind == TOKEN_NAME && token + 1 < file.end && token_is(token + 1, "(") &&
           !token_is(token, VALUE_WORDS " " STATEMENT_WORDS);
}

static bool has_atomic_prefix(const struct token *name)
{
    const char *bare = name->text + strspn(name->text, "_");
    return strncasecmp(bare, "atomic", strlen("atomic")) == 0 ||
           starts_with(name->text, "__c11_atomic_") || starts_with(name->text, "__sync_");
}

static token_vec words_of(const struct token *directive, char **text)
{
    *text = xasprintf("%.*s", (int)directive->length - 1, directive->text + 1);
    return tokenize(*text, false);
}

static bool is_same_name(const struct token *a, const struct token *b)
{
    return a->length == b->length && memcmp(a->text, b->text, a->length) == 0;
}

static bool has_atomic_call(struct token_run run)
{
    for (const struct token *token = run.first; token < run.end; token++)
        if (is_call(run, token) && has_atomic_prefix(token))
            return true;
    return false;
}

enum definition {
    DEFINES_NOTHING,
    DEFINES_ATOMIC,
    DEFINES_OTHER
};

static enum definition definition_in(const struct token *token, const struct token *name)
{
    if (token->kind != TOKEN_DIRECTIVE ||
        !memmem(token->text, token->length, name->text, name->length))
        return DEFINES_NOTHING;
    AUTO_FREE char *text = NULL;
    token_vec words = words_of(token, &text);
    enum definition definition = DEFINES_NOTHING;
    if (words.count > 1 && token_is(words.items, "define") && is_same_name(words.items + 1, name)) {
        struct token_run body = {words.items + 2, words.items + words.count};
        definition = has_atomic_call(body) ? DEFINES_ATOMIC : DEFINES_OTHER;
    }
    vec_free(&words);
    return definition;
}

/* Only the macros of this file can be seen, and not which branch of an #if was compiled. */
static bool names_atomic(struct token_run file, const struct token *name)
{
    bool is_atomic = is_call(file, name) && has_atomic_prefix(name);
    for (const struct token *token = file.first; token < file.end; token++) {
        enum definition definition = definition_in(token, name);
        if (definition == DEFINES_OTHER)
            return false;
        is_atomic |= definition == DEFINES_ATOMIC && token < name;
    }
    return is_atomic;
}

static bool calls_atomic(const struct reading *reading)
{
    for (const struct token *token = reading->statement.first; token < reading->statement.end;
         token++)
        if (token->kind == TOKEN_NAME && names_atomic(reading->file, token))
            return true;
    return false;
}

static enum name_kind kind_of(const struct reading *reading, const struct token *name)
{
    if (token_is(name, VALUE_WORDS " " STATEMENT_WORDS))
        return NAME_ORDINARY;
    return reading->query->look_up(reading->query->context, name);
}

static bool has_assignment(struct token_run run)
{
    for (const struct token *token = run.first; token < run.end; token++)
        if (token_is(token, ASSIGNMENTS))
            return true;
    return false;
}

/*
 * rustc puts an assignment at its start, and gcc may put it at the operator that makes its value.
 */
static bool points_at_assignment(const struct reading *reading)
{
    const struct statement_query *query = reading->query;
    const struct token *token = reading->anchor;
    if (token->column != query->column)
        return false;
    if (query->is_rust)
        return token == reading->statement.first && !token_is(token, "let") &&
               has_assignment(reading->statement);
    return token_is(token, ASSIGNMENTS) ||
           (query->is_from_gcc && token->kind == TOKEN_PUNCTUATION &&
            token < reading->statement.end &&
            has_assignment((struct token_run){reading->statement.first, token}) &&
            !calls_atomic(reading));
}

/* Not in the arguments of a macro, then. */
static bool is_in_block(const struct reading *reading)
{
    const struct token *opener = opener_of(reading->file, reading->statement.first);
    return opener && token_is(opener, "{");
}

static bool is_innocent(const struct reading *reading, const struct token *token)
{
    if (token->kind == TOKEN_DIRECTIVE || token_is(token, "\\") || is_call(reading->file, token))
        return false;
    if (token->kind != TOKEN_NAME)
        return true;
    /* Rust's macros show by their "!", and its assignment cannot be overloaded. */
    if (reading->query->is_rust)
        return !token_is(token + 1, "!");
    return kind_of(reading, token) == NAME_ORDINARY;
}

static bool may_hide_access(const struct reading *reading, const struct token *token)
{
    struct token_run file = reading->file;
    if (token->kind == TOKEN_DIRECTIVE)
        return token_contains(token, "pragma"); /* as in `#pragma omp atomic write` */
    if (token->kind != TOKEN_NAME || token + 1 == file.end)
        return false;
    if (reading->query->is_rust)
        return token_is(token, "store") || token_is(token + 1, "!");
    if (is_call(file, token) && (has_atomic_prefix(token) || token_is(token, "load store")))
        return !reading->query->is_write || !token_contains(token, "load");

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

static bool renumbers_lines(const struct token *directive)
{
    AUTO_FREE char *text = NULL;
    token_vec words = words_of(directive, &text);
    bool renumbers =
        words.count > 0 && (token_is(words.items, "line") || words.items[0].kind == TOKEN_LITERAL);
    vec_free(&words);
    return renumbers;
}

static bool hides_nothing(const struct reading *reading)
{
    struct token_run statement = reading->statement;
    if (defines_any(reading->query->source, statement))
        return false;
    for (const struct token *token = statement.first; token < statement.end; token++)
        if (!is_innocent(reading, token))
            return false;
    for (const struct token *token = reading->file.first; token < reading->file.end; token++)
        if (token->kind == TOKEN_DIRECTIVE && renumbers_lines(token))
            return false;
    return !neighbour_may_hide_access(reading, statement.first, -1) &&
           !neighbour_may_hide_access(reading, statement.end, +1);
}

/* Whether the last name in the variable's path is in the statement, and no address is taken. */
static bool names_variable(const struct reading *reading)
{
    token_vec path = tokenize(reading->query->variable, false);
    const struct token *name = NULL;
    vec_for_each (token, &path)
        name = token->kind == TOKEN_NAME ? token : name;
    bool names = false, takes_address = false;
    for (const struct token *token = reading->statement.first;
         name && token < reading->statement.end; token++) {
        names |= is_same_name(token, name);
        takes_address |= token_is(token, "sizeof") || (token_is(token, "&") && !names);
    }
    vec_free(&path);
    return names && !takes_address;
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

static bool is_assembly(struct token_run statement)
{
    return statement.first < statement.end && token_is(statement.first, "asm __asm __asm__");
}

static enum source_evidence judge(struct reading *reading)
{
    const struct statement_query *query = reading->query;
    reading->anchor = find_anchor(reading);
    if (!reading->anchor || !find_statement(reading))
        return SOURCE_UNKNOWN;
    if (is_assembly(reading->statement))
        return SOURCE_ASSEMBLY;
    bool is_identified = query->is_write ? points_at_assignment(reading)
                                         : query->variable && !query->is_rust &&
                                               !calls_atomic(reading) && names_variable(reading);
    if (!is_identified)
        return calls_atomic(reading) ? SOURCE_ATOMIC : SOURCE_UNKNOWN;
    bool is_whole = token_is(reading->statement.end, query->is_rust ? "; }" : ";");
    if (!is_in_block(reading) || (query->is_write && !is_whole) || !hides_nothing(reading))
        return SOURCE_UNKNOWN;
    if (!query->is_builtin(query->context, reading->statement))
        return SOURCE_UNTYPED;
    return query->is_write || function_is_innocent(reading) ? SOURCE_PLAIN : SOURCE_MERGEABLE;
}

enum source_evidence statement_evidence(const struct statement_query *query)
{
    token_vec tokens = tokenize(query->source, query->is_rust);
    if (tokens.count == 0)
        return SOURCE_UNKNOWN;
    struct reading reading = {.query = query, .file = {tokens.items, tokens.items + tokens.count}};
    enum source_evidence evidence = judge(&reading);
    vec_free(&tokens);
    return evidence;
}
