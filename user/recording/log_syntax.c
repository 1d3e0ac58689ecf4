#include "recording/log_syntax.h"

#include <ctype.h>

#include "base/util.h"

#define DIGITS "0123456789"
#define HEX_DIGITS DIGITS "abcdef"

static char *find_last(char *text, const char *part)
{
    char *last = NULL;
    for (char *at = text; (at = strchr(at, *part)); at++)
        last = starts_with(at, part) ? at : last;
    return last;
}

/* Moves `*end` back over `suffix`, if that stands before it. */
static bool back_over(const char *line, char **end, const char *suffix)
{
    size_t length = strlen(suffix);
    if ((size_t)(*end - line) < length || memcmp(*end - length, suffix, length) != 0)
        return false;
    *end -= length;
    return true;
}

static char *back_over_any(const char *line, char *end, const char *set)
{
    while (end > line && strchr(set, end[-1]))
        end--;
    return end;
}

static char *next_word(char *word)
{
    word += strcspn(word, " ");
    return word + strspn(word, " ");
}

static size_t count_words(char *line, const char *end)
{
    size_t count = 0;
    for (char *word = line; word < end; word = next_word(word))
        count++;
    return count;
}

static bool has_slash(const char *word)
{
    return strcspn(word, "/\\ ") < strcspn(word, " ");
}

static const char *if_known(const char *name)
{
    bool is_unknown = !name[strspn(name, "?-")] || strcmp(name, "<null>") == 0;
    return is_unknown ? NULL : name;
}

bool log_parse_heading(char *line, struct log_heading *heading)
{
    char *at = strstr(line, " at 0x");
    const char *by = at ? strstr(at, " by ") : NULL;
    if (!by || (!strstr(by, " goroutine") && !strstr(by, " thread")))
        return false;
    *heading = (struct log_heading){.is_go = strstr(by, " goroutine")};
    char *size = back_over_any(line, at, DIGITS);
    if (back_over(line, &size, " of size ")) {
        heading->size = strtoul(size + strlen(" of size "), NULL, 10);
        at = size;
    }
    if (back_over(line, &at, "Write") || back_over(line, &at, "write"))
        heading->kind = ACCESS_WRITE;
    else if (!back_over(line, &at, "Read") && !back_over(line, &at, "read"))
        return false;
    if (!back_over(line, &at, "Atomic "))
        back_over(line, &at, "atomic ");
    heading->is_previous = back_over(line, &at, "Previous ");
    heading->prefix_words = count_words(line, at);
    return isupper((unsigned char)*at);
}

bool log_parse_go_function(char *line, struct frame *frame, size_t *prefix_words)
{
    char *end = strchr(line, '\0');
    if (!back_over(line, &end, "()"))
        return false;
    char *start = end;
    for (int depth = 0; start > line && (depth > 0 || start[-1] != ' '); start--)
        depth += (start[-1] == ']') - (start[-1] == '[');
    if (start == end)
        return false;
    *end = '\0';
    *frame = (struct frame){.function = if_known(start)};
    *prefix_words = count_words(line, start);
    return true;
}

/*
 * A path may hold spaces, so only the line before tells where the prefix ends. Should this prefix
 * have more words, the indentation shows that, or else the first word with a slash.
 */
static char *go_path_in(char *line, size_t prefix_words)
{
    char *path = line;
    for (size_t i = 0; i < prefix_words && *next_word(path); i++)
        path = next_word(path);
    char *indentation = find_last(back_over_any(line, path, " "), "  ");
    if (indentation)
        return indentation + 2;
    while (prefix_words && !has_slash(path) && *next_word(path))
        path = next_word(path);
    return path;
}

/* Removes a final ":12" or ":?". */
static bool cut_number(char *text, uint32_t *number)
{
    char *colon = strrchr(text, ':');
    if (!colon || !colon[1] || colon[1 + strspn(colon + 1, DIGITS "?")])
        return false;
    *number = strtoul(colon + 1, NULL, 10);
    *colon = '\0';
    return true;
}

bool log_parse_go_location(char *line, size_t prefix_words, struct frame *frame)
{
    char *offset = find_last(line, " +0x");
    if (!offset || offset[4 + strspn(offset + 4, HEX_DIGITS)])
        return false;
    *back_over_any(line, offset, " ") = '\0';
    if (!cut_number(line, &frame->line))
        return false;
    frame->file = if_known(go_path_in(line, prefix_words));
    return true;
}

/* Removes "(server+0x12) (BuildId: a29e)", or "(0x12)". */
static bool cut_module(char *text, struct frame *frame)
{
    char *offset = find_last(text, "+0x") ?: find_last(text, "(0x");
    char *close = offset ? offset + 3 + strspn(offset + 3, HEX_DIGITS) : NULL;
    if (!close || *close != ')')
        return false;
    char *id = strstr(close, "(BuildId: ");
    if (id && strchr(id, ')')) {
        *strchr(id, ')') = '\0';
        frame->build_id = next_word(id);
    }
    bool has_module = *offset == '+';
    *offset = '\0';
    char *open = has_module ? strrchr(text, '(') : offset;
    if (!open)
        return false;
    if (has_module) {
        frame->module = if_known(open + 1);
        frame->module_address = strtoull(offset + 1, NULL, 16);
    }
    *back_over_any(text, open, " ") = '\0';
    return true;
}

/* Both may hold spaces. A function has a slash only in operator/ and in (lambda at a/b.cc). */
static char *native_path_after(char *function)
{
    char *word = function;
    for (int depth = 0; *next_word(word);) {
        for (const char *at = word; *at != ' '; at++)
            depth += (*at == '(') - (*at == ')');
        word = next_word(word);
        if (depth <= 0 && has_slash(word) && !memmem(word, strcspn(word, " "), "operator/", 9))
            break;
    }
    return word == function ? NULL : word;
}

/* The last "#12 ", since a prefix may have one too. */
static char *frame_number_in(char *line)
{
    char *last = NULL;
    for (char *at = line; (at = strchr(at, '#')); at++) {
        size_t digits = strspn(at + 1, DIGITS);
        last = digits && at[1 + digits] == ' ' ? at : last;
    }
    return last;
}

bool log_parse_native_frame(char *line, struct frame *frame, size_t *number)
{
    char *mark = frame_number_in(line);
    char *function = mark ? next_word(mark) : NULL;
    if (!function || isdigit((unsigned char)*function))
        return false;
    *number = strtoul(mark + 1, NULL, 10);
    *frame = (struct frame){0};
    bool has_module = cut_module(function, frame);
    char *path = native_path_after(function);
    if (path) {
        *back_over_any(function, path, " ") = '\0';
        /* If there are two numbers, the last was the column. */
        if (cut_number(path, &frame->line))
            cut_number(path, &frame->line);
        frame->file = if_known(path);
        frame->line = frame->file ? frame->line : 0;
    }
    frame->function = if_known(function);
    return has_module || frame->line;
}

const char *log_parse_global(char *line)
{
    static const char landmark[] = "Location is global '";
    char *start = strstr(line, landmark);
    char *name = start ? start + strlen(landmark) : NULL;
    char *end = name ? strrchr(name, '\'') : NULL;
    if (!end)
        return NULL;
    *end = '\0';
    return if_known(name);
}
