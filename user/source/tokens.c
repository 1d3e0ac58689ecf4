#include "source/tokens.h"

#include <ctype.h>
#include <strings.h>

#include "base/util.h"

#define MAX_RAW_DELIMITER 16

/* Longest first. */
static const char *const operators[] = {
    "<<=", ">>=", "<=>", "..=", "++", "--", "->", "::", "==", "!=", "<=", ">=", "=>",
    "+=",  "-=",  "*=",  "/=",  "%=", "&=", "|=", "^=", "&&", "||", "<<", ">>",
};

static bool is_name_byte(char byte)
{
    return isalnum((unsigned char)byte) || byte == '_' || byte == '$' || (byte & 0x80);
}

/* The length of the backslash and line break at `at`, or 0. */
static size_t splice_length(const char *at)
{
    return starts_with(at, "\\\n") ? 2 : starts_with(at, "\\\r\n") ? 3 : 0;
}

static const char *after(const char *at, const char *closer)
{
    const char *found = strstr(at, closer);
    return found ? found + strlen(closer) : at + strlen(at);
}

/* Returns `at` if no comment starts there. */
static const char *skip_comment(const char *at, bool is_rust)
{
    if (starts_with(at, "/*"))
        return after(at + 2, "*/");
    if (starts_with(at, "//"))
        while (*at && *at != '\n')
            at += !is_rust && splice_length(at) ? splice_length(at) : 1;
    return at;
}

/* In C an open quote ends with its line, as it must for the apostrophes under `#if 0`. */
static const char *skip_quoted(const char *at, bool spans_lines)
{
    char quote = *at++;
    while (*at && *at != quote && (spans_lines || *at != '\n'))
        at += *at == '\\' && at[1] ? MAX(splice_length(at), 2) : 1;
    return at + (*at == quote);
}

static const char *skip_directive(const char *at)
{
    while (*at && *at != '\n') {
        const char *next = *at == '"' ? skip_quoted(at, false) : skip_comment(at, false);
        at = next > at ? next : at + MAX(splice_length(at), 1);
    }
    return at;
}

/* C++'s R"x(...)x" and Rust's r#"..."#. Returns `at` if none follows the name that ends there. */
static const char *skip_raw_string(const struct token *name, const char *at, bool is_rust)
{
    char closer[MAX_RAW_DELIMITER + 3];
    if (is_rust && token_is(name, "r br cr")) {
        size_t hashes = strspn(at, "#");
        if (at[hashes] != '"' || hashes > MAX_RAW_DELIMITER)
            return at;
        snprintf(closer, sizeof(closer), "\"%.*s", (int)hashes, at);
        return after(at + hashes + 1, closer);
    }
    if (is_rust || *at != '"' || !token_is(name, "R LR uR UR u8R"))
        return at;
    const char *open = memchr(at, '(', strnlen(at, MAX_RAW_DELIMITER + 2));
    if (!open)
        return at;
    snprintf(closer, sizeof(closer), ")%.*s\"", (int)(open - at - 1), at + 1);
    return after(open, closer);
}

static const char *skip_number(const char *at)
{
    while (is_name_byte(*at) || ((*at == '.' || *at == '\'') && isxdigit((unsigned char)at[1])))
        at++;
    return at;
}

static const char *skip_operator(const char *at)
{
    for (size_t i = 0; i < ARRAY_SIZE(operators); i++)
        if (starts_with(at, operators[i]))
            return at + strlen(operators[i]);
    return at + 1;
}

static bool opens_quote(const char *at, bool is_rust)
{
    bool is_lifetime = is_rust && at[0] == '\'' && is_name_byte(at[1]) && at[2] != '\'';
    return *at == '"' || (*at == '\'' && !is_lifetime);
}

static struct token read_token(const char *start, bool is_rust)
{
    struct token token = {.text = start, .kind = TOKEN_LITERAL};
    const char *end = start;
    if (*start == '#' && !is_rust) {
        token.kind = TOKEN_DIRECTIVE;
        end = skip_directive(start);
    } else if (opens_quote(start, is_rust)) {
        end = skip_quoted(start, is_rust && *start == '"');
    } else if (isdigit((unsigned char)*start)) {
        end = skip_number(start);
    } else if (is_name_byte(*start)) {
        while (is_name_byte(start[token.length]))
            token.length++;
        end = skip_raw_string(&token, start + token.length, is_rust);
        if (end == start + token.length)
            token.kind = TOKEN_NAME;
    } else {
        token.kind = TOKEN_PUNCTUATION;
        end = skip_operator(start);
    }
    token.length = end - start;
    return token;
}

token_vec tokenize(const char *source, bool is_rust)
{
    token_vec tokens = {0};
    uint32_t line = 1, column = 1;
    for (const char *at = source; *at;) {
        const char *end = isspace((unsigned char)*at) ? at + 1 : skip_comment(at, is_rust);
        if (end == at) {
            struct token token = read_token(at, is_rust);
            token.line = line;
            token.column = column;
            vec_push(&tokens, token);
            end = at + token.length;
        }
        for (; at < end; at++) {
            line += *at == '\n';
            column = *at == '\n' ? 1 : column + 1;
        }
    }
    return tokens;
}

bool token_is(const struct token *token, const char *words)
{
    while (*words) {
        size_t length = strcspn(words, " ");
        if (length == token->length && memcmp(words, token->text, length) == 0)
            return true;
        words += length + (words[length] == ' ');
    }
    return false;
}

bool token_contains(const struct token *token, const char *word)
{
    size_t length = strlen(word);
    for (size_t at = 0; at + length <= token->length; at++)
        if (strncasecmp(token->text + at, word, length) == 0)
            return true;
    return false;
}

bool defines_any(const char *source, struct token_run tokens)
{
    for (const char *at = source; (at = strchr(at, '#'));) {
        at += 1 + strspn(at + 1, " \t");
        if (!starts_with(at, "define"))
            continue;
        at += strlen("define");
        at += strspn(at, " \t\\\r\n");
        for (const struct token *token = tokens.first; token < tokens.end; token++)
            if (token->kind == TOKEN_NAME && strncmp(at, token->text, token->length) == 0 &&
                !is_name_byte(at[token->length]))
                return true;
    }
    return false;
}
