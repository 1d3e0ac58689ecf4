#include "agent/document.h"

#include <yaml.h>

#include "agent/files.h"
#include "base/util.h"

#define DEEPEST_NESTING 16
#define NO_BREAK_SPACE "\u00a0"

#define AUTO_PARSER __attribute__((cleanup(yaml_parser_delete)))

struct document {
    const char *path, *bytes;
    size_t size;
    yaml_document_t yaml;
    VEC(char *) kept;
};

const char *document_keep(struct document *document, char *text)
{
    vec_push(&document->kept, text);
    return text;
}

static void begin_parsing(const struct document *document, yaml_parser_t *parser)
{
    if (!yaml_parser_initialize(parser))
        abort();
    yaml_parser_set_input_string(parser, (const unsigned char *)document->bytes, document->size);
}

static size_t line_at(const struct document *document, size_t offset)
{
    size_t line = 1;
    for (size_t i = 0; i < MIN(offset, document->size); i++)
        line += document->bytes[i] == '\n';
    return line;
}

/* What looks like a space, and that libyaml trips over only later or without naming it. */
static struct error *find_false_space(const struct document *document, size_t last_line)
{
    size_t line = 1;
    bool in_comment = false, in_indent = true;
    for (const char *each = document->bytes; *each && line <= last_line; each++) {
        if (in_indent && *each == '\t' && line == last_line)
            return error_new("%s:%zu: YAML allows no tab here; indent with spaces", document->path,
                             line);
        if (!in_comment && starts_with(each, NO_BREAK_SPACE))
            return error_new("%s:%zu: there is a no-break space; type a plain one", document->path,
                             line);
        in_comment = *each != '\n' && (in_comment || *each == '#');
        in_indent = *each == '\n' || (in_indent && *each == ' ');
        line += *each == '\n';
    }
    return NULL;
}

static struct error *syntax_error(const struct document *document, const yaml_parser_t *parser)
{
    if (parser->error == YAML_READER_ERROR)
        return error_new("%s:%zu: %s; save the file as UTF-8 text", document->path,
                         line_at(document, parser->problem_offset), parser->problem);
    size_t line = parser->problem_mark.line + 1;
    TRY(find_false_space(document, line));
    if (!parser->context)
        return error_new("%s:%zu: bad YAML: %s", document->path, line, parser->problem);
    return error_new("%s:%zu: bad YAML: %s, %s from line %zu", document->path, line,
                     parser->problem, parser->context, parser->context_mark.line + 1);
}

/* libyaml would load the first of several documents alone, and takes minutes over deep nesting. */
static struct error *check_shape(const struct document *document)
{
    AUTO_PARSER yaml_parser_t parser;
    begin_parsing(document, &parser);
    for (int depth = 0, documents = 0;;) {
        yaml_event_t event;
        if (!yaml_parser_parse(&parser, &event))
            return syntax_error(document, &parser);
        yaml_event_type_t type = event.type;
        size_t line = event.start_mark.line + 1;
        bool has_content = type == YAML_MAPPING_START_EVENT || type == YAML_SEQUENCE_START_EVENT ||
                           (type == YAML_SCALAR_EVENT && event.data.scalar.length);
        yaml_event_delete(&event);

        documents += type == YAML_DOCUMENT_START_EVENT;
        depth += type == YAML_MAPPING_START_EVENT || type == YAML_SEQUENCE_START_EVENT;
        depth -= type == YAML_MAPPING_END_EVENT || type == YAML_SEQUENCE_END_EVENT;
        if (documents > 1 && has_content)
            return error_new("%s:%zu: this is a second document; remove the '---' before it",
                             document->path, line);
        if (depth > DEEPEST_NESTING)
            return error_new("%s:%zu: nested more than %d deep", document->path, line,
                             DEEPEST_NESTING);
        if (type == YAML_STREAM_END_EVENT)
            return NULL;
    }
}

static const char *place_of(struct document *document, const yaml_node_t *node)
{
    size_t line = node ? node->start_mark.line + 1 : 1;
    return document_keep(document, xasprintf("%s:%zu", document->path, line));
}

struct error *document_load(const char *path, struct document **loaded, struct value *root)
{
    struct document *document = *loaded = xcalloc(1, sizeof(*document));
    document->path = document_keep(document, xstrdup(path));
    char *bytes;
    TRY(file_read(path, DOCUMENT_MAX_SIZE, &bytes, &document->size));
    document->bytes = document_keep(document, bytes);
    TRY(check_shape(document));

    AUTO_PARSER yaml_parser_t parser;
    begin_parsing(document, &parser);
    if (!yaml_parser_load(&parser, &document->yaml))
        return syntax_error(document, &parser);
    yaml_node_t *node = yaml_document_get_root_node(&document->yaml);
    *root = (struct value){document, node, place_of(document, node)};
    return NULL;
}

void document_free(struct document *document)
{
    if (!document)
        return;
    yaml_document_delete(&document->yaml);
    vec_for_each (text, &document->kept)
        free(*text);
    vec_free(&document->kept);
    free(document);
}

static bool is_missing(const yaml_node_t *node)
{
    if (!node)
        return true;
    if (node->type != YAML_SCALAR_NODE || node->data.scalar.style != YAML_PLAIN_SCALAR_STYLE)
        return false;
    const char *text = (const char *)node->data.scalar.value;
    return !*text || strcmp(text, "~") == 0 || strcasecmp(text, "null") == 0;
}

struct error *value_text(const struct value *value, const char **text)
{
    const yaml_node_t *node = value->node;
    if (node->type != YAML_SCALAR_NODE)
        return error_new("%s: give one value, not a list or a mapping", value->where);
    if (is_missing(node) || !node->data.scalar.length)
        return error_new("%s: the value is missing", value->where);
    *text = (const char *)node->data.scalar.value;
    if (strlen(*text) != node->data.scalar.length || strpbrk(*text, "\r\n") ||
        strstr(*text, NO_BREAK_SPACE))
        return error_new("%s: the value has a line break, a no-break space or a NUL in it",
                         value->where);
    return NULL;
}

static struct value value_at(struct document *document, int index)
{
    yaml_node_t *node = yaml_document_get_node(&document->yaml, index);
    return (struct value){document, node, place_of(document, node)};
}

struct error *value_list(const struct value *value, value_reader *read, void *field)
{
    const yaml_node_t *node = value->node;
    if (is_missing(node))
        return NULL;
    if (node->type != YAML_SEQUENCE_NODE)
        return error_new("%s: give a list, with '- ' before each item", value->where);
    for (const int *index = node->data.sequence.items.start; index < node->data.sequence.items.top;
         index++) {
        struct value item = value_at(value->document, *index);
        TRY(read(&item, field));
    }
    return NULL;
}

static char *list_names(const struct key *keys)
{
    if (!keys[1].name)
        return xstrdup(keys->name);
    AUTO_FREE char *rest = list_names(keys + 1);
    return xasprintf("%s, %s", keys->name, rest);
}

static struct error *find_key(const struct value *name, const struct key *keys, size_t *found)
{
    const char *text = "";
    TRY(value_text(name, &text));
    for (*found = 0; keys[*found].name; ++*found) {
        if (strcmp(keys[*found].name, text) == 0)
            return NULL;
    }
    AUTO_FREE char *names = list_names(keys);
    return error_new("%s: unknown key '%s'; the keys here are %s", name->where, text, names);
}

struct error *value_mapping(const struct value *value, const struct key *keys, void *fields)
{
    struct document *document = value->document;
    const yaml_node_t *node = value->node;
    if (is_missing(node))
        return NULL;
    if (node->type != YAML_MAPPING_NODE) {
        AUTO_FREE char *names = list_names(keys);
        return error_new("%s: give 'KEY: VALUE', with the keys %s", value->where, names);
    }

    uint64_t seen = 0;
    for (const yaml_node_pair_t *pair = node->data.mapping.pairs.start;
         pair < node->data.mapping.pairs.top; pair++) {
        struct value name = value_at(document, pair->key), item = value_at(document, pair->value);
        size_t i = 0;
        TRY(find_key(&name, keys, &i));
        item.where = document_keep(document, xasprintf("%s: %s", name.where, keys[i].name));
        if (seen & UINT64_C(1) << i)
            return error_new("%s: given twice; keep one", item.where);
        seen |= UINT64_C(1) << i;
        TRY(keys[i].read(&item, (char *)fields + keys[i].offset));
    }
    return NULL;
}
