#include "analysis/naming_global.h"

#include <inttypes.h>

#include "base/intern.h"
#include "base/util.h"
#include "symbols/location.h"
#include "symbols/names.h"

static const struct variable *symbol_at(struct image *image, uint64_t data)
{
    const struct variable *symbol = image_variable_at(image, data);
    /* Go makes up such a symbol for what `var p = &T{}` points to. */
    return symbol && !strstr(symbol->name, "..stmp_") ? symbol : NULL;
}

/* Compilers number a function's statics, and the pieces that they split a struct into. */
static void cut_numbers(char *name)
{
    for (char *dot; (dot = strrchr(name, '.')) && !dot[1 + strspn(dot + 1, "0123456789")];)
        *dot = '\0';
}

static const char *source_name(const struct image *image, const char *symbol, bool has_type)
{
    AUTO_FREE char *name = xasprintf("%.2000s", symbol);
    /* Go's `main.part` would pass for a clone of `main`. */
    if (image_go(image) && name[0] != '_')
        return intern(name);
    if (has_type)
        cut_numbers(name);
    return readable_name(name);
}

bool naming_global(struct image *image, uint64_t data, uint64_t size, uint64_t code,
                   struct named *named)
{
    const struct variable *symbol = symbol_at(image, data);
    if (!symbol)
        return false;
    uint64_t offset = data - symbol->address;
    struct type_path *path = &named->path;
    struct occupant declaration;
    bool has_type = location_of_static(image, symbol->address, code, &declaration) &&
                    type_path_find(declaration.type, declaration.offset + offset, size, path);
    if (!has_type)
        *path = (struct type_path){.excess = offset};

    char excess[24] = "";
    if (path->excess && !path->is_exact)
        snprintf(excess, sizeof(excess), "+%" PRIu64, path->excess);
    AUTO_FREE char *text =
        xasprintf("%s%s%s", source_name(image, symbol->name, has_type), path->text, excess);
    named->text = intern(text);
    named->symbol = symbol;
    return true;
}

struct description naming_describe(const struct named *named)
{
    const struct type_path *path = &named->path;
    AUTO_FREE char *object = named->symbol ? xstrdup(named->text)
                             : named->text && path->owner
                                 ? xasprintf("%.2000s%s", path->owner, path->text)
                                 : NULL;
    return (struct description){
        .name = named->text,
        .object = intern(object),
        .whole = intern(named->symbol ? named->symbol->name : path->owner),
        .is_global = named->symbol != NULL,
        .is_static = named->symbol && named->symbol->is_local,
        .is_scalar = path->is_scalar,
        .is_atomic = path->is_atomic,
        .is_volatile = path->is_volatile,
    };
}
