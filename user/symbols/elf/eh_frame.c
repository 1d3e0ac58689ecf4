#include "symbols/elf/eh_frame.h"

#include <dwarf.h>
#include <elfutils/libdw.h>
#include <string.h>

#define FORMAT_MASK 0x0f

/* 0 for the formats of varying size, which no x86-64 tool uses for addresses. */
static size_t encoded_size(uint8_t encoding)
{
    switch (encoding & FORMAT_MASK) {
    case DW_EH_PE_udata4:
    case DW_EH_PE_sdata4:
        return 4;
    case DW_EH_PE_absptr:
    case DW_EH_PE_udata8:
    case DW_EH_PE_sdata8:
        return 8;
    default:
        return 0;
    }
}

static uint64_t read_encoded(const uint8_t *bytes, uint8_t encoding)
{
    uint64_t value = 0;
    memcpy(&value, bytes, encoded_size(encoding));
    return (encoding & FORMAT_MASK) == DW_EH_PE_sdata4 ? (uint64_t)(int32_t)value : value;
}

/*
 * How the entries under `cie` encode addresses, or DW_EH_PE_omit if they are of no use. That goes
 * for signal trampolines ('S'), whose entries start a byte early, inside the padding before them.
 */
static uint8_t address_encoding(const Dwarf_CIE *cie)
{
    if (cie->augmentation[0] == '\0')
        return DW_EH_PE_absptr;
    if (cie->augmentation[0] != 'z' || strchr(cie->augmentation, 'S'))
        return DW_EH_PE_omit;

    size_t at = 0;
    for (const char *letter = cie->augmentation + 1; *letter; letter++) {
        if (at >= cie->augmentation_data_size)
            return DW_EH_PE_omit;
        uint8_t encoding = cie->augmentation_data[at++];
        if (*letter == 'R')
            return encoding;
        if (*letter == 'P' && encoded_size(encoding))
            at += encoded_size(encoding);
        else if (*letter != 'L')
            return DW_EH_PE_omit;
    }
    return DW_EH_PE_absptr;
}

static bool read_range(const Dwarf_FDE *fde, uint64_t fde_address, uint8_t encoding,
                       struct function *function)
{
    size_t width = encoded_size(encoding);
    uint8_t base = encoding & ~FORMAT_MASK;
    if (!width || (base != DW_EH_PE_pcrel && base != DW_EH_PE_absptr) ||
        fde->end - fde->start < (ptrdiff_t)(2 * width))
        return false;
    uint64_t size = read_encoded(fde->start + width, encoding);
    *function = (struct function){
        .start = read_encoded(fde->start, encoding) + (base == DW_EH_PE_pcrel ? fde_address : 0),
        .size = size,
    };
    return size <= UINT32_MAX;
}

void eh_frame_functions(const struct elf_file *file, function_vec *functions)
{
    const struct section *section = elf_file_section(file, ".eh_frame");
    if (!section)
        return;
    const uint8_t *ident = file->bytes;
    Elf_Data data = {.d_buf = (void *)section->bytes, .d_size = section->header.sh_size};

    Dwarf_CFI_Entry entry, parent;
    Dwarf_Off next, unused;
    for (Dwarf_Off at = 0; dwarf_next_cfi(ident, &data, true, at, &next, &entry) == 0; at = next) {
        if (dwarf_cfi_cie_p(&entry) || entry.fde.CIE_pointer >= at ||
            dwarf_next_cfi(ident, &data, true, entry.fde.CIE_pointer, &unused, &parent) != 0 ||
            !dwarf_cfi_cie_p(&parent))
            continue;
        uint64_t address = section->header.sh_addr + (entry.fde.start - section->bytes);
        struct function function;
        if (read_range(&entry.fde, address, address_encoding(&parent.cie), &function))
            vec_push(functions, function);
    }
}
