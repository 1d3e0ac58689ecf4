/* From an address to frames: by pclntab for Go, else by DWARF, else by the symbol. */
#include "symbols/dwarf/debug_info.h"
#include "symbols/go/go_image.h"
#include "symbols/image.h"
#include "symbols/image_parts.h"
#include "symbols/names.h"

/* `symbol` goes before the plain name, which lacks the namespace and the class. */
static const char *scope_symbol(Dwarf_Die *scope, const char *symbol)
{
    return debug_linkage_name(scope) ?: symbol ?: dwarf_diename(scope);
}

static void push_frame(frame_vec *frames, const char *symbol, struct position at, bool inlined)
{
    vec_push(frames, (struct frame){
                         .function = readable_name(symbol),
                         .signature = readable_signature(symbol),
                         .file = at.file,
                         .line = at.line,
                         .inlined = inlined,
                     });
}

static void symbolize_native(struct image *image, uint64_t address, const struct function *function,
                             frame_vec *frames)
{
    struct debug_place place = {0};
    debug_info_place(image_debug_info(image), address, &place);
    const char *symbol = function ? function->name : NULL; /* a debug file may just have named it */
    struct position position = place.position;
    for (size_t i = place.scope_count; i-- > 1;) {
        push_frame(frames, scope_symbol(&place.scopes[i], NULL), position, true);
        position = debug_call_position(&place.scopes[i]);
    }
    push_frame(frames, place.scope_count ? scope_symbol(place.scopes, symbol) : symbol, position,
               false);
}

void image_symbolize(struct image *image, uint64_t address, bool is_return, frame_vec *frames)
{
    /* A return address may be on the next line, or in the next function. */
    uint64_t inside = address - is_return;
    const struct function *function = image_function_at(image, inside);
    size_t first = frames->count;

    if (image->go && (!function || function->is_go))
        go_image_symbolize(image->go, inside, frames);
    if (frames->count == first && function && function->is_go)
        push_frame(frames, function->name, (struct position){0}, false);
    if (frames->count == first)
        symbolize_native(image, inside, function, frames);

    for (size_t i = first; i < frames->count; i++) {
        struct frame *frame = &frames->items[i];
        frame->module = image->path;
        frame->build_id = image->build_id;
        frame->module_address = address;
        frame->function_offset = function ? address - function->start : 0;
    }
}

const char *image_function_file(struct image *image, const struct function *function)
{
    frame_vec frames = {0};
    image_symbolize(image, function->start, false, &frames);
    const char *file = frames.count ? vec_last(&frames)->file : NULL;
    vec_free(&frames);
    return file;
}
