#include "runtime/function_key.h"

#include <ctype.h>

#include "base/util.h"
#include "runtime/go.h"
#include "runtime/names.h"

static bool is_go_frame(const struct frame *frame)
{
    return frame->file && (ends_with(frame->file, ".go") || ends_with(frame->file, "_amd64.s"));
}

/* Removes, in place, each opening bracket with all that is in it. */
static void drop_brackets(char *name, const char *opening, const char *closing)
{
    char *kept = name;
    for (int depth = 0; *name; name++) {
        bool is_arrow = name[0] == '-' && name[1] == '>';
        depth += strchr(opening, *name) != NULL;
        if (!depth)
            *kept++ = *name;
        depth -= depth && strchr(closing, *name);
        name += is_arrow;
    }
    *kept = '\0';
}

/* Cuts the last part off, and returns it. "" when none is left. */
static const char *take_last(char **name, char separator)
{
    char *last = *name ? strrchr(*name, separator) : NULL;
    const char *part = last ? last + 1 : *name ?: "";
    while (last && last > *name && last[-1] == separator)
        last--;
    if (last)
        *last = '\0';
    else
        *name = NULL;
    return part;
}

static uint64_t hash_of(const char *part)
{
    return *part ? identity_hash(part) : 0;
}

/* As func1, gowrap2 or just 3. */
static bool names_go_closure(const char *part)
{
    static const char *const words[] = {"func", "gowrap", "deferwrap", "", NULL};
    for (const char *const *word = words; *word; word++) {
        const char *number = part + strlen(*word);
        if (starts_with(part, *word) && *number && !number[strspn(number, "0123456789")])
            return true;
    }
    return false;
}

/* A fix may well turn a value receiver into a pointer. */
static struct function_key go_key(char *name)
{
    drop_brackets(name, "[", "]");
    name = strrchr(name, '/') ? strrchr(name, '/') + 1 : name;
    char *kept = name;
    for (const char *letter = name; *letter; letter++) {
        if (!strchr("(*)", *letter))
            *kept++ = *letter;
    }
    *kept = '\0';

    struct function_key key = {.package = hash_of(strsep(&name, "."))};
    char *part = (char *)take_last(&name, '.');
    for (; name && names_go_closure(part); part = (char *)take_last(&name, '.'))
        key.is_anonymous = true;
    key.name = *part ? hash_of(strsep(&part, "-")) : key.is_anonymous; /* -range1, -fm */
    key.scope = key.is_anonymous ? 0 : identity_hash(take_last(&name, '.'));
    return key;
}

/* A return type may go before it, and qualifiers after. */
static char *bare_name(char *name)
{
    static const char *const qualifiers[] = {"", "const", "volatile", "&", "&&", NULL};
    char *bare = name;
    for (char *word; (word = strsep(&name, " "));)
        bare = name_is_in(word, qualifiers) ? bare : word;
    return bare;
}

static struct function_key native_key(char *name)
{
    /* Its symbol may be half a bracket. */
    char *keyword = strstr(name, "operator");
    char *symbol = keyword ? keyword + strlen("operator") : NULL;
    if (symbol && !isalnum((unsigned char)*symbol) && *symbol != '_')
        *symbol = '\0';
    drop_brackets(name, "<([", ">)]");
    name = bare_name(name);

    const char *part = take_last(&name, ':');
    if (name && !*part) /* Rust's ::<T> */
        part = take_last(&name, ':');
    if (name && part[0] == 'h' && strlen(part) == strlen("h0123456789abcdef"))
        part = take_last(&name, ':');
    bool is_closure = strstr(part, "{closure");
    if (is_closure || strcmp(part, "operator") == 0)
        return (struct function_key){.name = hash_of(is_closure ? "closure" : part),
                                     .is_anonymous = true};
    return (struct function_key){.name = hash_of(part), .scope = hash_of(take_last(&name, ':'))};
}

struct function_key function_key_of_name(const char *name, bool is_go)
{
    AUTO_FREE char *copy = xstrdup(name ?: "");
    return is_go ? go_key(copy) : native_key(copy);
}

struct function_key function_key_of(const struct frame *frame)
{
    if (!frame->function)
        return (struct function_key){
            .name = frame->build_id ? identity_hash(frame->build_id) + frame->module_address : 0};
    struct function_key key = function_key_of_name(frame->function, is_go_frame(frame));
    key.file = frame->file ? identity_hash(basename(frame->file)) : 0;
    return key;
}

bool function_keys_match(const struct function_key *a, const struct function_key *b)
{
    if (!a->name || a->name != b->name || a->is_anonymous != b->is_anonymous ||
        (a->scope && b->scope && a->scope != b->scope))
        return false;
    bool is_same_file = a->file == b->file || !a->file || !b->file;
    /* A name that is whole may have moved to another file. */
    return is_same_file || (!a->is_anonymous && !a->scope == !b->scope && a->package == b->package);
}

static bool is_library_frame(const struct frame *frame)
{
    static const char *const folders[] = {"/include/c++/", "/rustc/", "sanitizer", "compiler-rt/",
                                          "/bits/"};
    static const char *const functions[] = {
        "__*",    "std::*", "operator new*", "operator delete*", "memcpy", "memmove",
        "memset", "memcmp", "free",          "realloc",          NULL};
    if (is_go_frame(frame) && frame->function)
        return go_is_standard(frame->function);
    for (size_t i = 0; frame->file && i < ARRAY_SIZE(folders); i++) {
        if (strstr(frame->file, folders[i]))
            return true;
    }
    return name_is_in(frame->function, functions) ||
           (frame->module && starts_with(basename(frame->module), "libtsan"));
}

const struct frame *stack_own_frame(const frame_vec *stack)
{
    vec_for_each (frame, stack) {
        if (!is_library_frame(frame))
            return frame;
    }
    return stack->items;
}
