#include "source/producer.h"

#include <dwarf.h>

#include "base/util.h"
#include "symbols/dwarf/debug_info.h"

static const char *string_of(Dwarf_Die *die, unsigned name)
{
    Dwarf_Attribute attribute;
    return dwarf_formstring(dwarf_attr(die, name, &attribute));
}

static const char *split_producer(Dwarf_Die *skeleton, source_opener *open, void *context)
{
    const char *name =
        string_of(skeleton, DW_AT_dwo_name) ?: string_of(skeleton, DW_AT_GNU_dwo_name);
    uint64_t id;
    if (!name || !open || dwarf_cu_info(skeleton->cu, NULL, NULL, NULL, NULL, &id, NULL, NULL))
        return NULL;
    AUTO_CLOSE int fd = open(context, debug_full_path(skeleton, name));
    struct elf_file file = {0};
    const char *producer =
        fd >= 0 && elf_file_open_debug(&file, fd) ? debug_split_producer(&file, id) : NULL;
    elf_file_close(&file);
    return producer;
}

/* gcc lists its options after its version, and keeps only the last of two that contradict. */
struct producer producer_of(Dwarf_Die *unit, source_opener *open, void *context)
{
    const char *text = string_of(unit, DW_AT_producer) ?: split_producer(unit, open, context);
    if (!text || (!starts_with(text, "GNU C") && !starts_with(text, "GNU GIMPLE")))
        return (struct producer){.is_llvm = text && strstr(text, "clang")};
    return (struct producer){
        .is_gcc = true,
        .may_invent_stores =
            (strstr(text, " -Ofast") || strstr(text, " -fallow-store-data-races")) &&
            !strstr(text, " -fno-allow-store-data-races"),
    };
}
