/* Reads as much of an expression as gives the operands their types. Precedence does not matter. */
#include "source/operands.h"

#include "base/util.h"

#define MAX_REFERENCES 4

#define UPDATES "+= -= *= /= %= &= |= ^= <<= >>= ++ --"
#define TYPE_WORDS "char short int long signed unsigned float double bool void"
#define QUALIFIERS "const volatile mut struct union enum & ::"

struct parser {
    const struct scope *scope;
    const struct token *next, *end;
    bool is_rust;
    bool has_failed;
};

static const struct type scalar = {.kind = TYPE_SCALAR};

static bool sees(const struct parser *parser, const char *words)
{
    return parser->next < parser->end && token_is(parser->next, words);
}

static bool takes(struct parser *parser, const char *words)
{
    bool is_there = sees(parser, words);
    parser->next += is_there;
    return is_there;
}

static bool sees_kind(const struct parser *parser, enum token_kind kind)
{
    return parser->next < parser->end && parser->next->kind == kind;
}

static void require(struct parser *parser, bool condition)
{
    parser->has_failed |= !condition;
}

/* An enum has no updates but overloaded ones. */
static void require_builtin(struct parser *parser, struct type type, bool is_updated)
{
    require(parser, type.kind == TYPE_SCALAR || type.kind == TYPE_POINTER ||
                        (type.kind == TYPE_ENUM && !is_updated));
}

/* The last part of a path such as `a::b`. DWARF calls the fields of a Rust tuple __0 and so on. */
static char *take_name(struct parser *parser)
{
    takes(parser, "::");
    while (parser->end - parser->next > 2 && token_is(parser->next + 1, "::"))
        parser->next += 2;
    if (parser->next == parser->end)
        return xasprintf("%s", "");
    const struct token *name = parser->next++;
    return xasprintf("%s%.*s", name->kind == TOKEN_LITERAL ? "__" : "", (int)name->length,
                     name->text);
}

/* Such as `const Stats *`, or Rust's `*mut Stats`. */
static struct type parse_type(struct parser *parser)
{
    struct type type = {TYPE_UNKNOWN};
    unsigned stars = 0;
    for (bool has_name = false; !has_name || !parser->is_rust;) {
        if (takes(parser, "*")) {
            stars++;
        } else if (takes(parser, TYPE_WORDS)) {
            type = scalar;
            has_name = true;
        } else if (!takes(parser, QUALIFIERS)) {
            if (has_name || !sees_kind(parser, TOKEN_NAME))
                break;
            AUTO_FREE char *name = take_name(parser);
            type = scope_type(parser->scope, name);
            has_name = true;
        }
    }
    while (stars--)
        type = type_pointer_to(type);
    return type;
}

/* Takes `(type)`, unless the name in it is a value's as well. */
static bool takes_cast(struct parser *parser, struct type *type)
{
    struct parser ahead = *parser;
    if (parser->is_rust || !takes(&ahead, "(") || !sees_kind(&ahead, TOKEN_NAME))
        return false;
    AUTO_FREE char *name = xasprintf("%.*s", (int)ahead.next->length, ahead.next->text);
    if (scope_value(parser->scope, name, false).kind != TYPE_UNKNOWN)
        return false;
    *type = parse_type(&ahead);
    if (type->kind == TYPE_UNKNOWN || !takes(&ahead, ")"))
        return false;
    *parser = ahead;
    return true;
}

static struct type parse_expression(struct parser *parser);

static struct type parse_primary(struct parser *parser)
{
    if (takes(parser, "(")) {
        struct type type = parse_expression(parser);
        require(parser, takes(parser, ")"));
        return type;
    }
    if (takes(parser, "static_cast reinterpret_cast const_cast")) {
        require(parser, takes(parser, "<"));
        struct type type = parse_type(parser);
        require(parser, takes(parser, ">") && sees(parser, "("));
        require_builtin(parser, parse_primary(parser), false);
        return type;
    }
    if (takes(parser, "NULL nullptr true false default"))
        return scalar;
    if (sees_kind(parser, TOKEN_LITERAL)) {
        parser->next++;
        return scalar;
    }
    require(parser, sees_kind(parser, TOKEN_NAME) || sees(parser, "::"));
    const struct token *first = parser->next;
    AUTO_FREE char *name = take_name(parser);
    return scope_value(parser->scope, name, parser->next - first > 1);
}

/* Rust follows references by itself, up to the struct or the array that they lead to. */
static struct type rust_referent(struct type type)
{
    for (int i = 0; i < MAX_REFERENCES && type.kind == TYPE_POINTER && !type.is_array; i++)
        type = type_pointee(type);
    return type;
}

static struct type element_of(const struct parser *parser, struct type type)
{
    if (!parser->is_rust)
        return type.kind == TYPE_CLASS ? type_member(type, "operator[]") : type_pointee(type);
    type = rust_referent(type);
    if (type.kind != TYPE_CLASS)
        return type_pointee(type);
    struct type slice = type_member(type, "data_ptr");
    return slice.kind == TYPE_POINTER ? type_pointee(slice)
                                      : scope_type_argument(parser->scope, type, "Vec<");
}

static struct type target_of(const struct parser *parser, struct type type, bool is_arrow)
{
    if (type.kind != TYPE_CLASS)
        return type_pointee(type);
    struct type target =
        is_arrow ? type_pointee(type_member(type, "operator->")) : type_member(type, "operator*");
    return target.kind != TYPE_UNKNOWN ? target
                                       : scope_type_argument(parser->scope, type, "shared_ptr<");
}

static struct type parse_member(struct parser *parser, struct type owner)
{
    AUTO_FREE char *name = take_name(parser);
    if (parser->is_rust && strcmp(name, "get") == 0 && takes(parser, "(") && takes(parser, ")"))
        return type_pointer_to(
            scope_type_argument(parser->scope, rust_referent(owner), "UnsafeCell<"));
    /* A container's accessors. Any other name before a bracket may be a pointer to a function. */
    if (!parser->is_rust && token_is(parser->next - 1, "at front back data get") &&
        takes(parser, "(")) {
        if (!sees(parser, ")"))
            require_builtin(parser, parse_expression(parser), false);
        require(parser, takes(parser, ")"));
    }
    return type_member(parser->is_rust ? rust_referent(owner) : owner, name);
}

static struct type parse_postfix(struct parser *parser)
{
    struct type type = parse_primary(parser);
    while (!parser->has_failed) {
        if (takes(parser, ".")) {
            type = parse_member(parser, type);
        } else if (takes(parser, "->")) {
            type = parse_member(parser, target_of(parser, type, true));
        } else if (takes(parser, "[")) {
            parse_expression(parser);
            require(parser, takes(parser, "]"));
            type = element_of(parser, type);
        } else if (takes(parser, "++ --")) {
            require_builtin(parser, type, true);
        } else {
            break;
        }
    }
    return type;
}

static void skip_brackets(struct parser *parser)
{
    require(parser, takes(parser, "("));
    for (int depth = 1; depth > 0 && parser->next < parser->end; parser->next++)
        depth += sees(parser, "(") - sees(parser, ")");
}

static struct type parse_unary(struct parser *parser)
{
    struct type type;
    if (takes(parser, "sizeof")) {
        skip_brackets(parser);
        return scalar;
    }
    if (takes(parser, "&"))
        return type_pointer_to(parse_unary(parser));
    if (takes(parser, "*"))
        return target_of(parser, parse_unary(parser), false);
    if (takes_cast(parser, &type)) {
        require_builtin(parser, parse_unary(parser), false);
        return type;
    }
    bool is_updated = sees(parser, UPDATES);
    if (!takes(parser, "++ -- + - ! ~ return case"))
        return parse_postfix(parser);
    type = parse_unary(parser);
    require_builtin(parser, type, is_updated);
    return type;
}

/* Only a sum keeps the type of its first operand, as `*(p + 1)` needs. */
static struct type parse_expression(struct parser *parser)
{
    struct type type = parse_unary(parser), last = type;
    while (!parser->has_failed && parser->next < parser->end && !sees(parser, ") ]")) {
        require_builtin(parser, last, sees(parser, UPDATES));
        if (parser->is_rust && takes(parser, "as")) {
            struct type cast = parse_type(parser);
            type = last = cast.kind == TYPE_POINTER ? cast : scalar;
        } else if (parser->next + 1 == parser->end && takes(parser, "= " UPDATES)) {
            break;
        } else {
            require(parser, sees_kind(parser, TOKEN_PUNCTUATION) && !sees(parser, "("));
            type = sees(parser, "+ -") ? type : scalar;
            parser->next++;
            last = parse_unary(parser);
            require_builtin(parser, last, false);
        }
    }
    return type;
}

bool operands_are_builtin(const struct scope *scope, struct token_run statement, bool is_rust)
{
    struct parser parser = {scope, statement.first, statement.end, is_rust, false};
    require_builtin(&parser, parse_expression(&parser), false);
    return !parser.has_failed && parser.next == parser.end;
}
