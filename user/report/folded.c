/* Folded stacks, for flame graphs: `verdict;outermost;…;innermost;[write variable] overlaps`. */
#include <inttypes.h>

#include "base/escape.h"
#include "base/util.h"
#include "report/bytes.h"
#include "report/formats.h"
#include "report/profile.h"

struct line {
    char *stack;
    uint64_t count;
};

static void put_frame(byte_vec *stack, const char *name)
{
    static const char semicolon[] = "\\x3b";

    if (stack->count)
        vec_push(stack, ';');
    AUTO_FREE char *escaped = escape_text(name);
    for (const char *next = escaped; *next; next++) {
        if (*next == ';')
            bytes_put(stack, semicolon, strlen(semicolon));
        else
            vec_push(stack, *next);
    }
}

/* The closing bracket also keeps a name that ends in a number from being read as a count. */
static char *describe_access(const struct race *race, const struct access *access)
{
    const char *variable = access->variable ?: race_variable(race);
    return xasprintf("[%s%s%s%s%s]", access_kind_name(access->kind), variable ? " " : "",
                     variable ?: "", access->via ? " via " : "", access->via ?: "");
}

static struct line fold(const struct race *race, const struct access *access)
{
    byte_vec stack = {0};
    put_frame(&stack, verdict_name(race->verdict));
    for (size_t i = access->stack.count; i-- > 0;)
        put_frame(&stack, profile_frame_name(&access->stack.items[i]));
    AUTO_FREE char *leaf = describe_access(race, access);
    put_frame(&stack, leaf);
    vec_push(&stack, '\0');
    return (struct line){(char *)stack.items, race->count};
}

static int compare_lines(const void *a, const void *b)
{
    return strcmp(((const struct line *)a)->stack, ((const struct line *)b)->stack);
}

struct error *folded_write(FILE *out, const struct digest *digest,
                           const struct format_options *options)
{
    (void)options;
    VEC(struct line) lines = {0};
    vec_for_each (finding, &digest->findings)
        for (size_t side = 0; side < ARRAY_SIZE(finding->race.accesses); side++)
            vec_push(&lines, fold(&finding->race, &finding->race.accesses[side]));

    vec_sort(&lines, compare_lines);
    vec_for_each (line, &lines) {
        if (line < vec_last(&lines) && compare_lines(line, line + 1) == 0)
            line[1].count += line->count;
        else
            fprintf(out, "%s %" PRIu64 "\n", line->stack, line->count);
        free(line->stack);
    }
    vec_free(&lines);
    return NULL;
}
