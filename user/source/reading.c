#include "source/reading.h"

#include <strings.h>

#include "base/util.h"

const struct token *opener_of(struct token_run file, const struct token *token)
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

bool is_separator(const struct token *token)
{
    return token_is(token, "; { }");
}

bool ends_preamble(struct token_run file, const struct token *token)
{
    if (is_separator(token) || token_is(token, "else do"))
        return true;
    if (!token_is(token, ")"))
        return false;
    struct token_run near = {token - MIN(token - file.first, MAX_STATEMENT_TOKENS), token};
    const struct token *opener = opener_of(near, token);
    return opener && opener > file.first && token_is(opener - 1, CONTROL_WORDS);
}

bool is_call(struct token_run file, const struct token *token)
{
    return token->kind == TOKEN_NAME && token + 1 < file.end && token_is(token + 1, "(") &&
           !token_is(token, VALUE_WORDS " " STATEMENT_WORDS);
}

bool has_atomic_prefix(const struct token *name)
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

bool is_same_name(const struct token *a, const struct token *b)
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

bool calls_atomic(const struct reading *reading)
{
    for (const struct token *token = reading->statement.first; token < reading->statement.end;
         token++)
        if (token->kind == TOKEN_NAME && names_atomic(reading->file, token))
            return true;
    return false;
}

enum name_kind kind_of(const struct reading *reading, const struct token *name)
{
    if (token_is(name, VALUE_WORDS " " STATEMENT_WORDS))
        return NAME_ORDINARY;
    return reading->query->look_up(reading->query->context, name);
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

bool lines_are_renumbered(struct token_run file)
{
    for (const struct token *token = file.first; token < file.end; token++)
        if (token->kind == TOKEN_DIRECTIVE && renumbers_lines(token))
            return true;
    return false;
}
