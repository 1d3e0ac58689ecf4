/* Quotes a line of source. Every answer is kept, since the same few lines come up again and again.
 */
#include <ctype.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/intern.h"
#include "base/util.h"
#include "sampler/naming.h"

#define MAX_SOURCE_BYTES (4 << 20)
#define MAX_LINE_BYTES 200
#define REMEMBERED_QUOTES 256

struct quote {
    uint64_t module_serial;
    const char *file; /* interned */
    uint32_t line;
    const char *text;
};

static bool is_later(struct timespec a, struct timespec b)
{
    return a.tv_sec != b.tv_sec ? a.tv_sec > b.tv_sec : a.tv_nsec > b.tv_nsec;
}

/* NULL unless it is a text file of bounded size that was last changed before the image. */
static char *read_source(const struct process *process, const struct image *image, const char *path)
{
    AUTO_CLOSE int fd = process_open_as_owner(process, path);
    struct stat source, binary;
    if (fd < 0 || fstat(fd, &source) != 0 || fstat(image_fd(image), &binary) != 0 ||
        source.st_size > MAX_SOURCE_BYTES || is_later(source.st_mtim, binary.st_mtim))
        return NULL;
    char *text = xcalloc(source.st_size + 1, 1);
    if (pread(fd, text, source.st_size, 0) == source.st_size &&
        strlen(text) == (size_t)source.st_size)
        return text;
    free(text);
    return NULL;
}

static bool is_inside_character(char byte)
{
    return (byte & 0xc0) == 0x80;
}

static const char *cut_line(const char *text, uint32_t line)
{
    for (; line > 1; line--) {
        text = strchr(text, '\n');
        if (!text++)
            return NULL;
    }
    text += strspn(text, " \t\f\v\r");
    size_t length = strcspn(text, "\n");
    while (length > 0 && isspace((unsigned char)text[length - 1]))
        length--;

    size_t kept = MIN(length, MAX_LINE_BYTES);
    while (kept > 0 && kept < length && is_inside_character(text[kept]))
        kept--;
    AUTO_FREE char *quoted = xasprintf("%.*s%s", (int)kept, text, kept < length ? "..." : "");
    return kept ? intern(quoted) : NULL;
}

const char *naming_source_line(const module_vec *modules, const struct process *process,
                               const struct frame *frame)
{
    static struct quote quotes[REMEMBERED_QUOTES];
    static size_t made;

    const struct module *module = modules_at(modules, frame->address);
    /* A relative path, as Go's -trimpath leaves, could lead to any file of that name. */
    if (!module || !frame->file || frame->file[0] != '/' || !frame->line)
        return NULL;
    for (const struct quote *quote = quotes; quote < quotes + ARRAY_SIZE(quotes); quote++)
        if (quote->line == frame->line && quote->file == frame->file &&
            quote->module_serial == module->serial)
            return quote->text;

    AUTO_FREE char *source = read_source(process, module->image, frame->file);
    const char *text = source ? cut_line(source, frame->line) : NULL;
    quotes[made++ % ARRAY_SIZE(quotes)] =
        (struct quote){module->serial, frame->file, frame->line, text};
    return text;
}
