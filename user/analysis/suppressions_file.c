/* Reads suppressions, however an editor saved them, and names the lines that were of no use. */
#include <errno.h>
#include <iconv.h>

#include "analysis/suppressions.h"
#include "base/escape.h"
#include "base/intern.h"
#include "base/util.h"

#define MAX_SIZE ((size_t)SUPPRESSIONS_MAX_MIB << 20)
#define LONGEST_QUOTE 60
#define MOST_LISTED 100
#define SAVE_AS_UTF8 "save the file as UTF-8 text"

/* With a no-break space, from a web page, and a byte order mark, which `cat` leaves mid-file. */
static const char *const blanks[] = {" ", "\t", "\v", "\f", "\xc2\xa0", "\xef\xbb\xbf"};

static const char *const skipped_types[] = {"mutex", "thread", "signal", "deadlock",
                                            "called_from_lib"};

static size_t blank_at(const char *text)
{
    for (size_t i = 0; i < ARRAY_SIZE(blanks); i++) {
        if (starts_with(text, blanks[i]))
            return strlen(blanks[i]);
    }
    return 0;
}

/* Cuts off the blanks around `text`, and a comment. A # within a word stays, as in {closure#0}. */
static char *trim(char *text)
{
    while (blank_at(text))
        text += blank_at(text);
    char *end = text;
    for (char *next = text; *next && !(*next == '#' && (next == text || next != end));) {
        size_t blank = blank_at(next);
        next += blank ?: 1;
        end = blank ? end : next;
    }
    *end = '\0';
    return text;
}

static bool is_skipped(const char *type)
{
    for (size_t i = 0; i < ARRAY_SIZE(skipped_types); i++) {
        if (strcmp(type, skipped_types[i]) == 0)
            return true;
    }
    return false;
}

static struct error *parse_line(struct suppressions *suppressions, const char *name, size_t number,
                                char *line)
{
    line = trim(line);
    if (!*line)
        return NULL;
    char *colon = strchr(line, ':');
    if (!colon)
        return error_new("%s, line %zu: '%.*s' has no type; write race:PATTERN", name, number,
                         LONGEST_QUOTE, line);
    *colon = '\0';
    const char *type = trim(line), *pattern = trim(colon + 1);
    if (is_skipped(type))
        return NULL;

    bool top_only = strcmp(type, "race_top") == 0;
    if (!top_only && strcmp(type, "race") != 0)
        return error_new("%s, line %zu: unknown type '%.*s'; write race:PATTERN or "
                         "race_top:PATTERN",
                         name, number, LONGEST_QUOTE, type);
    if (!*pattern)
        return error_new("%s, line %zu: the pattern is empty; name a function, file, module or "
                         "variable",
                         name, number);
    vec_push(&suppressions->rules, (struct suppression){
                                       .pattern = xstrdup(pattern),
                                       .selector = selector_parse(pattern),
                                       .top_only = top_only,
                                       .file = intern(name),
                                       .line = number,
                                   });
    return NULL;
}

/* `text` has a NUL after its `size` bytes. */
static struct error *parse_lines(struct suppressions *suppressions, const char *name, char *text,
                                 size_t size)
{
    const char *end = text + size;
    for (size_t number = 1; text < end; number++) {
        char *line = text;
        text += strcspn(text, "\r\n");
        if (text < end && !*text)
            return error_new("%s, line %zu: a NUL byte; " SAVE_AS_UTF8, name, number);
        size_t ending = starts_with(text, "\r\n") ? 2 : 1;
        *text = '\0';
        text += ending;
        TRY(parse_line(suppressions, name, number, line));
    }
    return NULL;
}

static bool is_utf16(const char *bytes, size_t size)
{
    return size >= 2 && (memcmp(bytes, "\xff\xfe", 2) == 0 || memcmp(bytes, "\xfe\xff", 2) == 0);
}

/* `text` has room for twice `*size` bytes. `*size` becomes the number that it got. */
static bool convert_utf16(const char *bytes, size_t *size, char *text)
{
    iconv_t converter = iconv_open("UTF-8", "UTF-16");
    if ((intptr_t)converter == -1)
        return false;
    char *from = (char *)bytes, *to = text;
    size_t room = 2 * *size;
    bool converted = iconv(converter, &from, size, &to, &room) != (size_t)-1;
    iconv_close(converter);
    *size = to - text;
    return converted;
}

struct error *suppressions_parse(struct suppressions *suppressions, const char *name,
                                 const char *bytes, size_t size)
{
    if (size > MAX_SIZE)
        return error_new("%s is larger than %d MiB; give a file of suppressions, or split it", name,
                         SUPPRESSIONS_MAX_MIB);
    AUTO_FREE char *text = xcalloc(size + 1, 2);
    if (!is_utf16(bytes, size))
        memcpy(text, bytes, size);
    else if (!convert_utf16(bytes, &size, text))
        return error_new("%s starts as UTF-16, but cannot be read as that; " SAVE_AS_UTF8, name);
    return parse_lines(suppressions, name, text, size);
}

struct error *suppressions_load(struct suppressions *suppressions, const char *path)
{
    AUTO_FREE char *bytes = xreallocarray(NULL, MAX_SIZE + 1, 1);
    AUTO_FCLOSE FILE *file = fopen(path, "rbe");
    size_t size = file ? fread(bytes, 1, MAX_SIZE + 1, file) : 0;
    if (!file || ferror(file))
        return error_new("cannot read %s: %s; give --suppressions a text file", path,
                         strerror(errno));
    return suppressions_parse(suppressions, path, bytes, size);
}

void suppressions_free(struct suppressions *suppressions)
{
    vec_for_each (rule, &suppressions->rules)
        free(rule->pattern);
    vec_free(&suppressions->rules);
}

void suppressions_write_unmatched(FILE *out, const struct suppressions *suppressions,
                                  const char *where)
{
    size_t count = 0;
    vec_for_each (rule, &suppressions->rules) {
        if (rule->has_matched || ++count > MOST_LISTED)
            continue;
        if (count == 1)
            fprintf(out, "Suppressions that matched nothing in %s:\n", where);
        escape_print_line(out, "  %s, line %zu: %s:%.*s", rule->file, rule->line,
                          rule->top_only ? "race_top" : "race", LONGEST_QUOTE, rule->pattern);
    }
    if (count > MOST_LISTED)
        fprintf(out, "  and %zu more\n", count - MOST_LISTED);
}
