#include <endian.h>

#include "base/util.h"
#include "recording/codec.h"
#include "recording/format.h"

/* There are too many for a field each. */
struct packed_entry {
    uint32_t distance; /* from the one before, or from the base */
    uint8_t kind;
} __attribute__((packed));

#define ROOM (RECORD_MAX_SIZE / 3) /* for the entries, and again for the sites */

static void encode_entries(byte_vec *out, const struct site_log *log)
{
    size_t count = MIN(log->entries.count, ROOM / sizeof(struct packed_entry));
    AUTO_FREE struct packed_entry *packed = xcalloc(count, sizeof(*packed));
    uint64_t base = count ? log->entries.items[0].address : 0, last = base;
    for (size_t i = 0; i < count; last = log->entries.items[i++].address)
        packed[i] = (struct packed_entry){htole32(log->entries.items[i].address - last),
                                          log->entries.items[i].kind};
    field_put_number(out, "base", base);
    field_put_bytes(out, "entries", packed, count * sizeof(*packed));
}

void encode_site_log(byte_vec *out, const struct site_log *log)
{
    field_put_text(out, "module", log->module);
    field_put_text(out, "identity", log->identity);
    encode_entries(out, log);
    size_t end = out->count + ROOM;
    for (size_t i = 0; i < log->sites.count && out->count < end; i++) {
        const struct logged_site *site = &log->sites.items[i];
        size_t group = field_begin_group(out, "site");
        field_put_number(out, "module_address", site->frame.module_address);
        field_put_text(out, "function", site->frame.function);
        field_put_text(out, "file", site->frame.file);
        field_put_number(out, "line", site->frame.line);
        field_put_number(out, "load", site->is_load);
        field_put_number(out, "shared", site->is_shared);
        field_put_number(out, "raced", site->has_raced);
        field_put_number(out, "private", site->is_private);
        field_put_number(out, "retired", site->is_retired);
        field_put_number(out, "runs", site->runs);
        field_put_number(out, "holds", site->holds);
        field_end_group(out, group);
    }
}

struct site_log decode_site_log(struct fields fields)
{
    struct site_log log = {.module = field_text(fields, "module"),
                           .identity = field_text(fields, "identity")};
    struct fields entries = field_group(fields, "entries");
    uint64_t address = field_number(fields, "base");
    struct packed_entry packed;
    for (size_t at = 0; at + sizeof(packed) <= entries.size; at += sizeof(packed)) {
        memcpy(&packed, entries.bytes + at, sizeof(packed));
        address += le32toh(packed.distance);
        vec_push(&log.entries, (struct logged_entry){address, packed.kind});
    }
    for (struct fields site; field_next(&fields, "site", &site);)
        vec_push(&log.sites, (struct logged_site){
                                 .frame = decode_frame(site),
                                 .is_load = field_number(site, "load"),
                                 .is_shared = field_number(site, "shared"),
                                 .has_raced = field_number(site, "raced"),
                                 .is_private = field_number(site, "private"),
                                 .is_retired = field_number(site, "retired"),
                                 .runs = field_number(site, "runs"),
                                 .holds = field_number(site, "holds"),
                             });
    return log;
}
