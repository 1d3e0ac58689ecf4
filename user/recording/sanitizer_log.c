#include "recording/sanitizer_log.h"

struct error *sanitizer_log_read(FILE *file, const char *name, struct sanitizer_log *log)
{
    (void)file;
    *log = (struct sanitizer_log){0};
    return error_new("%s holds no race report", name);
}
