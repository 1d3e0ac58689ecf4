#include "recording/bundle.h"

#include <sys/mman.h>
#include <unistd.h>

#include "recording/format.h"
#include "recording/output.h"

struct error *bundle_open_part(struct bundle *bundle, int *part)
{
    do {
        *part = memfd_create("recording", MFD_CLOEXEC);
        if (*part < 0)
            return error_from_errno("cannot keep a recording in memory");
        vec_push(&bundle->parts, *part);
    } while (bundle->parts.count < 2);
    return NULL;
}

static struct error *copy(int part, struct output *output)
{
    char bytes[65536];
    ssize_t size;
    for (off_t done = 0; (size = pread(part, bytes, sizeof(bytes), done)) > 0; done += size)
        TRY(output_write(output, bytes, size));
    return NULL;
}

struct error *bundle_end_part(struct bundle *bundle, int part)
{
    struct output ended = {.fd = bundle->parts.items[0], .path = (char *)bundle->path};
    struct error *error = copy(part, &ended);
    vec_remove_if(each, &bundle->parts, *each == part);
    close(part);
    return error;
}

static struct error *write_parts(const struct bundle *bundle, int left_out, struct output *output)
{
    vec_for_each (part, &bundle->parts)
        TRY(*part == left_out ? NULL : copy(*part, output));
    return output_publish(output);
}

struct error *bundle_save(struct bundle *bundle, int left_out)
{
    struct output output;
    TRY(output_open(bundle->path, bundle->is_saved ? EARLIER_REPLACED : EARLIER_KEPT,
                    RECORDING_MODE, &output));
    struct error *error = write_parts(bundle, left_out, &output);
    output_close(&output);
    bundle->is_saved |= !error;
    return error;
}

void bundle_read(const struct bundle *bundle, const struct recording_visitor *visitor)
{
    if (!bundle->parts.count)
        return;
    AUTO_FREE char *path = xasprintf("/proc/self/fd/%d", bundle->parts.items[0]);
    recording_read_each(path, visitor);
}

void bundle_free(struct bundle *bundle)
{
    vec_for_each (part, &bundle->parts)
        close(*part);
    vec_free(&bundle->parts);
}
