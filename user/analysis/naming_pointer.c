#include "analysis/naming_pointer.h"

#include "analysis/naming_flow.h"
#include "base/intern.h"
#include "base/util.h"
#include "symbols/location.h"

#define MAX_DEFINITIONS_FOLLOWED 6
#define MAX_BYTES_AHEAD 32
#define POINTER_BYTES 8

struct inquiry {
    struct image *image;
    struct body body;
    bool is_go;
    int definitions_followed;
};

/* The bytes at `offset` from where a register points before the instruction at `code` runs. */
struct operand {
    uint64_t code;
    unsigned base;
    uint64_t offset, size;
};

struct answer {
    bool is_known, is_disputed;
    struct named named;
};

/* The insides of maps and channels, and types without a name, would tell the reader nothing. */
static bool is_obscure_go_type(const char *name)
{
    return starts_with(name, "runtime.") || starts_with(name, "internal/") ||
           starts_with(name, "noalg.") || starts_with(name, "go.shape.") || strpbrk(name, "<{");
}

/* Without its package or its type arguments. */
static char *short_type_name(const char *name, bool is_go)
{
    if (!name || (is_go && is_obscure_go_type(name)))
        return NULL;
    const char *end = name + strcspn(name, "<[");
    const char *dot = memrchr(name, '.', end - name);
    const char *start = dot ? dot + 1 : name;
    return xasprintf("%.*s", (int)MIN(end - start, TYPE_PATH_MAX), start);
}

/* Whether a pointer's name says less than its type. Those with "__" are the C++ library's. */
static bool is_anonymous(const char *name)
{
    return !name || !strcmp(name, "this") || !strcmp(name, "self") || starts_with(name, "__");
}

static const char *spell_field(const struct inquiry *inquiry, const char *pointer,
                               const struct type_path *path)
{
    AUTO_FREE char *text = NULL;
    AUTO_FREE char *type = short_type_name(path->owner, inquiry->is_go);
    const char *start = inquiry->is_go || is_anonymous(pointer) ? type : pointer;
    if (start && path->text[0] == '.')
        text = xasprintf("%s%s%s", start, inquiry->is_go ? "." : "->", path->text + 1);
    else if (inquiry->is_go && pointer && pointer[0] == '&') /* a variable moved to the heap */
        text = xasprintf("%s%s", pointer + 1, path->text);
    return intern(text);
}

/* Two pointers agree if one points into what the other does. The longer way says more. */
static void offer(struct answer *answer, const struct named *named)
{
    const char *known = answer->named.path.text, *offered = named->path.text;
    if (!ends_with(known, offered) && !ends_with(offered, known))
        answer->is_disputed = true;
    else if (!answer->named.text || (named->text && ends_with(offered, known)))
        answer->named = *named;
    answer->is_known = true;
}

static void offer_pointee(const struct inquiry *inquiry, const struct named *pointer,
                          uint64_t offset, uint64_t size, struct answer *answer)
{
    struct named named = {0};
    if (!pointer->path.is_pointer ||
        !type_path_find(pointer->path.pointee, offset, size, &named.path) || !named.path.is_exact)
        return;
    named.text = spell_field(inquiry, pointer->text, &named.path);
    offer(answer, &named);
}

static bool name_occupant(const struct occupant *occupant, uint64_t size, struct named *named)
{
    if (!type_path_find(occupant->type, occupant->offset, size, &named->path) ||
        !named->path.is_exact)
        return false;
    AUTO_FREE char *text = NULL;
    if (!is_anonymous(occupant->name))
        text = xasprintf("%.*s%s", TYPE_PATH_MAX, occupant->name, named->path.text);
    named->text = intern(text);
    return true;
}

static void ask_stack(const struct inquiry *inquiry, struct operand operand, struct answer *answer)
{
    occupant_vec occupants =
        location_of_slot(inquiry->image, operand.code, operand.base, (int64_t)operand.offset);
    struct named named = {0};
    vec_for_each (occupant, &occupants)
        if (name_occupant(occupant, operand.size, &named))
            offer(answer, &named);
    vec_free(&occupants);
}

static bool is_among(const struct occupant *wanted, const occupant_vec *occupants)
{
    vec_for_each (occupant, occupants)
        if (occupant->die == wanted->die)
            return true;
    return false;
}

static void ask_register(const struct inquiry *inquiry, struct operand operand,
                         const struct definition *definition, struct answer *answer)
{
    struct image *image = inquiry->image;
    occupant_vec occupants = location_of_register(image, operand.code, operand.base);
    /* Go's lists may leave a variable in a register for a while after it is overwritten. */
    occupant_vec overwritten = {0};
    if (inquiry->is_go && definition->start != definition->end)
        overwritten = location_of_register(image, definition->start, operand.base);

    struct named pointer = {0};
    vec_for_each (occupant, &occupants)
        if (!is_among(occupant, &overwritten) && name_occupant(occupant, POINTER_BYTES, &pointer))
            offer_pointee(inquiry, &pointer, operand.offset - occupant->addend, operand.size,
                          answer);
    vec_free(&occupants);
    vec_free(&overwritten);
}

/* The variable may be listed in a copy of the register, while the code uses the original. */
static void ask_copies(const struct inquiry *inquiry, struct operand operand,
                       const struct definition *original, struct answer *answer)
{
    for (unsigned number = 0; number < RW_IP && original->kind != DEFINED_UNKNOWN; number++) {
        struct definition copy = body_definition(&inquiry->body, operand.code, number);
        if (copy.kind != DEFINED_AS_SUM || copy.source.base != operand.base ||
            body_definition(&inquiry->body, copy.start, operand.base).end != original->end)
            continue;
        uint64_t offset = operand.offset - copy.source.displacement;
        ask_register(inquiry, (struct operand){operand.code, number, offset, operand.size}, &copy,
                     answer);
    }
}

static bool is_settled(const struct answer *answer)
{
    return answer->is_disputed || answer->named.text;
}

/* Once instructions are reordered, a variable's location may begin only after its first use. */
static void ask_ahead(const struct inquiry *inquiry, struct operand operand,
                      const struct definition *definition, struct answer *answer)
{
    uint64_t limit = operand.code + MAX_BYTES_AHEAD;
    vec_for_each (instruction, &inquiry->body.instructions) {
        if (instruction->address != operand.code)
            continue;
        if (is_settled(answer) || operand.code > limit || instruction->flow != FLOW_NEXT ||
            instruction->changed & REGISTER_BIT(operand.base))
            return;
        operand.code = instruction_end(instruction);
        ask_register(inquiry, operand, definition, answer);
    }
}

static bool name_operand(struct inquiry *inquiry, struct operand operand, struct named *named);

static void follow(struct inquiry *inquiry, struct operand operand,
                   const struct definition *definition, struct answer *answer)
{
    struct operand source = {definition->start, definition->source.base,
                             definition->source.displacement, POINTER_BYTES};
    struct named named = {0};
    if (definition->kind == DEFINED_BY_LOAD) {
        if (name_operand(inquiry, source, &named))
            offer_pointee(inquiry, &named, operand.offset, operand.size, answer);
    } else if (definition->kind == DEFINED_AS_SUM) {
        source.offset += operand.offset;
        source.size = operand.size;
        if (name_operand(inquiry, source, &named))
            offer(answer, &named);
    }
}

static bool name_operand(struct inquiry *inquiry, struct operand operand, struct named *named)
{
    if (operand.base == RW_IP || operand.base == RW_ZERO) {
        uint64_t data = operand.offset + (operand.base == RW_IP ? operand.code : 0);
        return naming_global(inquiry->image, data, operand.size, operand.code, named);
    }
    struct answer answer = {0};
    if (operand.base == RW_SP || operand.base == RW_BP)
        ask_stack(inquiry, operand, &answer);

    struct definition definition = body_definition(&inquiry->body, operand.code, operand.base);
    if (!is_settled(&answer))
        ask_register(inquiry, operand, &definition, &answer);
    /* A variable's last use often ends its location, though the register still has the value. */
    if (!is_settled(&answer) && definition.kind == DEFINED_BY_CALLER) {
        struct operand at_entry = {definition.start, operand.base, operand.offset, operand.size};
        ask_register(inquiry, at_entry, &definition, &answer);
    }
    if (!is_settled(&answer) && inquiry->definitions_followed++ < MAX_DEFINITIONS_FOLLOWED)
        follow(inquiry, operand, &definition, &answer);
    if (!is_settled(&answer) && !inquiry->is_go)
        ask_copies(inquiry, operand, &definition, &answer);
    if (!is_settled(&answer) && !inquiry->is_go)
        ask_ahead(inquiry, operand, &definition, &answer);

    *named = answer.named;
    return answer.is_known && !answer.is_disputed;
}

struct description naming_pointee(struct image *image, uint64_t code, unsigned base,
                                  uint64_t offset, uint64_t size)
{
    const struct function *function = image_function_at(image, code);
    if (!function || function->is_go_assembly)
        return (struct description){0};
    struct inquiry inquiry = {
        .image = image,
        .body = body_of(image, function),
        .is_go = function->is_go,
    };
    struct named named = {0};
    bool is_named = name_operand(&inquiry, (struct operand){code, base, offset, size}, &named);
    vec_free(&inquiry.body.instructions);
    return is_named ? naming_describe(&named) : (struct description){0};
}
