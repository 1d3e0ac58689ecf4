/* Splits C, C++ or Rust source into tokens, so that comments and strings cannot pass for code. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/vec.h"

enum token_kind {
    TOKEN_NAME,
    TOKEN_LITERAL,
    TOKEN_PUNCTUATION,
    TOKEN_DIRECTIVE, /* a whole line for the preprocessor */
};

struct token {
    const char *text; /* in the source, so not terminated */
    uint32_t length;
    uint32_t line, column; /* from 1; the column counts bytes */
    enum token_kind kind;
};

typedef VEC(struct token) token_vec;

/* Tokens from `first` up to, but without, `end`. */
struct token_run {
    const struct token *first, *end;
};

token_vec tokenize(const char *source, bool is_rust);

/* Whether the token is one of `words`, which are separated by spaces. */
bool token_is(const struct token *token, const char *words);

/* Whether `word` is anywhere in the token, in either case. */
bool token_contains(const struct token *token, const char *word);

/* Whether the source has a `#define` of one of the tokens, even in a comment. */
bool defines_any(const char *source, struct token_run tokens);
