#include "policy/pages.h"

#include "base/util.h"
#include "policy/tunables.h"

void pages_note_headroom(struct pages *pages, uint64_t bytes)
{
    double unpatched = (double)bytes + (double)pages->patched * CODE_PAGE_BYTES;
    pages->allowed = (size_t)MIN(unpatched * HEADROOM_SHARE, MOST_PATCHED_BYTES) / CODE_PAGE_BYTES;
}

bool pages_reserve(struct pages *pages, const struct site *site)
{
    bool *is_patched = &site->module->patched_pages[site->probe_offset / CODE_PAGE_BYTES];
    if (!*is_patched && pages_left(pages)) {
        pages->patched++;
        *is_patched = true;
    }
    return *is_patched;
}

void pages_release(struct pages *pages, const struct code_module *module)
{
    for (size_t page = 0; page < module->page_count; page++)
        pages->patched -= module->patched_pages[page];
}

size_t pages_left(const struct pages *pages)
{
    return pages->allowed - MIN(pages->patched, pages->allowed);
}

bool pages_allow_sweep(const struct pages *pages)
{
    return (double)pages_left(pages) > (double)pages->allowed * RUNNING_PAGES_SHARE;
}
