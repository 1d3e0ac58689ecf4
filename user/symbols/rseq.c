/* Restartable sequences: a trap inside one breaks the kernel's promise to restart it. */
#include <linux/rseq.h>

#include "base/util.h"
#include "symbols/image.h"
#include "symbols/image_parts.h"

/* Some linkers leave a pointer zero in the file, and its value only in the relocation. */
static void relocate_starts(struct image *image, uint64_t table)
{
    struct relocation relocation;
    for (struct elf_cursor at = {0}; elf_file_next_relocation(&image->file, &at, &relocation);) {
        uint64_t offset = relocation.address - table;
        uint64_t index = offset / sizeof(struct rseq_cs);
        if (index < image->rseqs.count &&
            offset % sizeof(struct rseq_cs) == offsetof(struct rseq_cs, start_ip))
            image->rseqs.items[index].start = relocation.symbol.address + relocation.addend;
    }
}

void image_read_rseqs(struct image *image)
{
    const struct section *section = elf_file_section(&image->file, "__rseq_cs");
    if (!section)
        return;
    struct rseq_cs entry;
    for (size_t at = 0; at + sizeof(entry) <= section->header.sh_size; at += sizeof(entry)) {
        memcpy(&entry, section->bytes + at, sizeof(entry));
        vec_push(&image->rseqs, (struct code_range){entry.start_ip, entry.post_commit_offset});
    }
    relocate_starts(image, section->header.sh_addr);

    /* A sequence that cannot be placed might be anywhere. */
    vec_for_each (range, &image->rseqs)
        if (range->size > 0 && !elf_file_is_code(&image->file, range->start, range->size))
            *range = (struct code_range){0, UINT64_MAX};
}

bool image_has_rseq_in(const struct image *image, uint64_t address, size_t size)
{
    vec_for_each (range, &image->rseqs)
        if (range->size > 0 && ranges_overlap(range->start, range->size, address, size))
            return true;
    return false;
}
