#include "source/statement.h"

#include "base/intern.h"
#include "base/util.h"
#include "source/statement_read.h"
#include "source/statement_write.h"

#define MAX_NAME_BYTES 100

static const struct token *find_anchor(const struct reading *reading)
{
    const struct statement_query *query = reading->query;
    for (const struct token *token = reading->file.first; token < reading->file.end; token++)
        if (token->line == query->line && token->column + token->length > query->column)
            return token;
    return NULL;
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

/* Not in the arguments of a macro, then. */
static bool is_in_block(const struct reading *reading)
{
    const struct token *opener = opener_of(reading->file, reading->statement.first);
    return opener && token_is(opener, "{");
}

static bool is_assembly(struct token_run statement)
{
    return statement.first < statement.end && token_is(statement.first, "asm __asm __asm__");
}

/* What a macro makes is listed under its name. */
static const char *macro_at_anchor(const struct reading *reading)
{
    const struct token *name = reading->anchor;
    if (name == reading->statement.end || name->kind != TOKEN_NAME ||
        name->column != reading->query->column)
        return NULL;
    bool is_macro = reading->query->is_rust ? token_is(name + 1, "!")
                                            : kind_of(reading, name) == NAME_UNDECLARED;
    AUTO_FREE char *text = xasprintf("%.*s", (int)MIN(name->length, MAX_NAME_BYTES), name->text);
    return is_macro ? intern(text) : NULL;
}

static struct statement_finding judge(struct reading *reading)
{
    struct statement_finding finding = {.evidence = SOURCE_UNKNOWN};
    reading->anchor = find_anchor(reading);
    if (!reading->anchor || !find_statement(reading) || lines_are_renumbered(reading->file))
        return finding;
    if (is_assembly(reading->statement))
        return (struct statement_finding){.evidence = SOURCE_ASSEMBLY};
    if (is_in_block(reading))
        finding = reading->query->is_write ? judge_write(reading) : judge_read(reading);
    if (finding.evidence == SOURCE_UNKNOWN)
        finding.macro = macro_at_anchor(reading);
    return finding;
}

/* Of a path such as `conn->slots[3]`. */
static const struct token *last_name(const token_vec *path)
{
    const struct token *name = NULL;
    vec_for_each (token, path)
        name = token->kind == TOKEN_NAME ? token : name;
    return name;
}

struct statement_finding statement_examine(const struct statement_query *query)
{
    token_vec tokens = tokenize(query->source, query->is_rust);
    if (tokens.count == 0)
        return (struct statement_finding){.evidence = SOURCE_UNKNOWN};
    token_vec path = tokenize(query->variable ?: "", false);
    struct statement_finding finding = judge(&(struct reading){
        .query = query,
        .file = {tokens.items, tokens.items + tokens.count},
        .variable = last_name(&path),
    });
    vec_free(&path);
    vec_free(&tokens);
    return finding;
}
