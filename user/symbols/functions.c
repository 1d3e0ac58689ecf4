/*
 * Merges pclntab, the symbol tables and .eh_frame into one list of functions.
 *
 * Instructions are decoded from these starts, and a probe inside an instruction corrupts the
 * target. A function that is left out only goes unsampled, so every doubt is settled that way.
 */
#include "base/util.h"
#include "symbols/elf/eh_frame.h"
#include "symbols/go/go_image.h"
#include "symbols/image.h"
#include "symbols/image_parts.h"

static uint64_t end_of(const struct function *function)
{
    return function->start + function->size;
}

/* In a sorted list without overlaps, the first function that meets the range. */
static const struct function *find_overlap(const function_vec *functions, uint64_t start,
                                           uint64_t size)
{
    size_t low = 0, high = functions->count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (end_of(&functions->items[middle]) <= start)
            low = middle + 1;
        else
            high = middle;
    }
    if (low == functions->count || functions->items[low].start >= start + size)
        return NULL;
    return &functions->items[low];
}

static void add_go_functions(struct image *image)
{
    uint64_t end = 0;
    for (size_t i = 0, count = go_image_function_count(image->go); i < count; i++) {
        struct function function;
        if (!go_image_function(image->go, i, &function) || function.size == 0 ||
            function.start < end || !elf_file_is_code(&image->file, function.start, function.size))
            continue;
        vec_push(&image->functions, function);
        end = end_of(&function);
    }
}

static void symbol_functions(const struct elf_file *file, function_vec *functions)
{
    struct symbol symbol;
    for (struct elf_cursor at = {0}; elf_file_next_symbol(file, &at, &symbol);)
        if (symbol.type == STT_FUNC && symbol.is_defined && symbol.size <= UINT32_MAX)
            vec_push(functions, (struct function){.start = symbol.address,
                                                  .size = symbol.size,
                                                  .name = symbol.name});
}

/* An executable segment may hold constants and stubs too, so the section has its say. */
static bool lies_in_text(const struct elf_file *file, const struct function *function)
{
    if (function->size == 0 || !elf_file_is_code(file, function->start, function->size))
        return false;
    const struct section *section = elf_file_section_at(file, function->start);
    return section && (section->header.sh_flags & SHF_EXECINSTR) && !section_is_plt(section) &&
           end_of(function) - section->header.sh_addr <= section->header.sh_size;
}

/* Among aliases, the one that a programmer would write comes first: malloc, not __libc_malloc. */
static int compare_names(const char *a, const char *b)
{
    if (!a || !b)
        return COMPARE(!a, !b);
    int order = COMPARE(strspn(a, "_"), strspn(b, "_"));
    if (order == 0)
        order = COMPARE(strlen(a), strlen(b));
    return order ? order : strcmp(a, b);
}

static int compare_functions(const void *left, const void *right)
{
    const struct function *a = left, *b = right;
    return a->start != b->start ? COMPARE(a->start, b->start) : compare_names(a->name, b->name);
}

/* The sorted claims to native code. Those that meet Go's functions lose. */
static function_vec native_claims(const struct image *image)
{
    function_vec claims = {0};
    symbol_functions(&image->file, &claims);
    eh_frame_functions(&image->file, &claims);

    size_t kept = 0;
    vec_for_each (claim, &claims)
        if (lies_in_text(&image->file, claim) &&
            !find_overlap(&image->functions, claim->start, claim->size))
            claims.items[kept++] = *claim;
    claims.count = kept;
    vec_sort(&claims, compare_functions);
    return claims;
}

/*
 * Takes the claims from `first` on that overlap one another, and returns how many they are. They
 * make one function if the first start's claims enclose the rest, and none (size 0) otherwise.
 * Nor is an unwinding entry trusted that starts before the symbol inside it.
 */
static size_t settle(const struct function *first, size_t count, struct function *function)
{
    *function = *first;
    uint64_t end = end_of(first);
    size_t taken = 1;
    for (; taken < count && first[taken].start < end; taken++) {
        const struct function *claim = &first[taken];
        if (claim->start == first->start)
            function->size = MIN(function->size, claim->size);
        else if (end_of(claim) > end || (claim->name && !first->name))
            function->size = 0;
        end = MAX(end, end_of(claim));
    }
    return taken;
}

void image_read_functions(struct image *image)
{
    if (image->go)
        add_go_functions(image);

    function_vec claims = native_claims(image);
    for (size_t i = 0; i < claims.count;) {
        struct function function;
        i += settle(&claims.items[i], claims.count - i, &function);
        if (function.size > 0)
            vec_push(&image->functions, function);
    }
    if (image->go && claims.count > 0)
        vec_sort(&image->functions, compare_functions);
    vec_free(&claims);
}

/* Bounds never come from a debug file, unless the image has no code that could be probed. */
void image_name_functions(struct image *image, const struct elf_file *symbols)
{
    function_vec claims = {0};
    symbol_functions(symbols, &claims);
    vec_sort(&claims, compare_functions);
    vec_for_each (claim, &claims) {
        if (claim->size == 0 || !elf_file_is_code(symbols, claim->start, claim->size))
            continue;
        struct function *known = (struct function *)image_function_at(image, claim->start);
        if (known && known->start == claim->start && !known->name)
            known->name = claim->name;
        else if (!known && !image->file.bytes)
            vec_push(&image->functions, *claim);
    }
    vec_free(&claims);
}

const struct function *image_functions(const struct image *image, size_t *count)
{
    *count = image->functions.count;
    return image->functions.items;
}

const struct function *image_function_at(const struct image *image, uint64_t address)
{
    return find_overlap(&image->functions, address, 1);
}

const struct function *image_function_named(const struct image *image, const char *name)
{
    vec_for_each (function, &image->functions)
        if (function->name && strcmp(function->name, name) == 0)
            return function;

    /* The list keeps one name of each function, and this may be another. */
    struct symbol symbol;
    for (struct elf_cursor at = {0}; elf_file_next_symbol(&image->file, &at, &symbol);) {
        if (symbol.type != STT_FUNC || !symbol.is_defined || strcmp(symbol.name, name) != 0)
            continue;
        const struct function *function = image_function_at(image, symbol.address);
        if (function && function->start == symbol.address)
            return function;
    }
    return NULL;
}
