#include "source/source_file.h"

#include <ctype.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/intern.h"
#include "base/util.h"

#define MAX_SOURCE_BYTES (2 << 20)
#define MAX_QUOTED_BYTES 200
#define LINES_NEAR 20

char *source_file_read(int fd)
{
    struct stat source;
    if (fd < 0 || fstat(fd, &source) != 0 || !S_ISREG(source.st_mode) ||
        source.st_size > MAX_SOURCE_BYTES)
        return NULL;
    char *text = xcalloc(source.st_size + 1, 1);
    if (pread(fd, text, source.st_size, 0) == source.st_size &&
        strlen(text) == (size_t)source.st_size)
        return text;
    free(text);
    return NULL;
}

bool source_file_is_newer(int fd, const struct image *image)
{
    struct stat source, binary;
    return fstat(fd, &source) == 0 && fstat(image_fd(image), &binary) == 0 &&
           (COMPARE(source.st_mtim.tv_sec, binary.st_mtim.tv_sec)
                ?: COMPARE(source.st_mtim.tv_nsec, binary.st_mtim.tv_nsec)) > 0;
}

/* The end of the text, if it has fewer lines. */
static const char *skip_lines(const char *text, uint32_t count)
{
    for (; count && *text; count--) {
        text = strchrnul(text, '\n');
        text += *text == '\n';
    }
    return text;
}

static bool is_in_name(char byte)
{
    return isalnum((unsigned char)byte) || byte == '_';
}

/* rustc counts characters where the others count bytes, and puts the end of a block after it. */
static bool may_begin_token(const char *line, size_t at)
{
    for (size_t i = 0; i < at; i++) {
        if (line[i] & 0x80)
            return true;
        if (!line[i] || line[i] == '\n')
            return false;
    }
    if (at > 0 && strchr("});", line[at - 1]))
        return true;
    return line[at] && !isspace((unsigned char)line[at]) &&
           !(at > 0 && is_in_name(line[at - 1]) && is_in_name(line[at]));
}

bool source_misses_rows(const char *source, Dwarf_Die *unit, struct position at)
{
    Dwarf_Lines *rows;
    size_t count;
    if (dwarf_getsrclines(unit, &rows, &count) != 0)
        return true;
    uint32_t first = at.line - MIN(at.line - 1, LINES_NEAR);
    const char *near = skip_lines(source, first - 1);
    for (size_t i = 0; i < count; i++) {
        Dwarf_Line *row = dwarf_onesrcline(rows, i);
        int line, column;
        if (dwarf_lineno(row, &line) == 0 && line - first <= 2 * LINES_NEAR &&
            dwarf_linecol(row, &column) == 0 && column > 1 &&
            debug_full_path(unit, dwarf_linesrc(row, NULL, NULL)) == at.file &&
            !may_begin_token(skip_lines(near, line - first), column - 1))
            return true;
    }
    return false;
}

static bool is_inside_character(char byte)
{
    return (byte & 0xc0) == 0x80;
}

const char *source_quote(const char *source, uint32_t line)
{
    const char *text = skip_lines(source, line - 1);
    text += strspn(text, " \t\f\v\r");
    size_t length = strcspn(text, "\n");
    while (length > 0 && isspace((unsigned char)text[length - 1]))
        length--;

    size_t kept = MIN(length, MAX_QUOTED_BYTES);
    while (kept > 0 && kept < length && is_inside_character(text[kept]))
        kept--;
    AUTO_FREE char *quoted = xasprintf("%.*s%s", (int)kept, text, kept < length ? "..." : "");
    return kept ? intern(quoted) : NULL;
}
