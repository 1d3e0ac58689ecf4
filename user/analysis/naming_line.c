/*
 * Quotes a line of source. Every answer is kept, since the same few lines come up again and again.
 */
#include "analysis/naming.h"
#include "base/util.h"
#include "source/source_file.h"

#define REMEMBERED_QUOTES 256

struct quote {
    uint64_t module_serial;
    const char *file; /* interned */
    uint32_t line;
    const char *text;
};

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

    AUTO_CLOSE int fd = process_open_as_owner(process, frame->file);
    AUTO_FREE char *source = source_file_is_newer(fd, module->image) ? NULL : source_file_read(fd);
    const char *text = source ? source_quote(source, frame->line) : NULL;
    quotes[made++ % ARRAY_SIZE(quotes)] =
        (struct quote){module->serial, frame->file, frame->line, text};
    return text;
}
