#include "sim/model.h"

#include <libgen.h>
#include <stdio.h>

#include "base/quantity.h"
#include "base/util.h"

#define BLANKS " \t\r\n"
#define MOST_INCLUDES 8
#define LARGEST_NUMBER 1e7

static const char *const class_names[] = {"own", "dependency", "standard", NULL};
static const char *const uprobe_names[] = {"multi", "tracefs", "none", NULL};

struct key {
    const char *line, *name;
    enum {
        NUMBER,
        DURATION,
        PERCENTAGE,
        FLAG,
        CLASS,
        UPROBES,
    } type;
    size_t offset; /* in what the line describes */
};

#define MODEL(field) offsetof(struct model, field)
#define CODE(field) offsetof(struct model_code, field)
#define RUNNING(field) offsetof(struct model_running, field)

static const struct key keys[] = {
    {"program", "cores", NUMBER, MODEL(cores)},
    {"program", "threads", NUMBER, MODEL(threads)},
    {"program", "switches", NUMBER, MODEL(switches)},
    {"program", "running-calls", PERCENTAGE, MODEL(running_calls)},
    {"program", "loading", DURATION, MODEL(loading_ns)},
    {"code", "functions", NUMBER, CODE(functions)},
    {"code", "sites", NUMBER, CODE(sites)},
    {"code", "bytes", NUMBER, CODE(bytes)},
    {"code", "calls", NUMBER, CODE(calls)},
    {"code", "refused", PERCENTAGE, CODE(refused)},
    {"running", "class", CLASS, RUNNING(code_class)},
    {"running", "functions", NUMBER, RUNNING(functions)},
    {"running", "sites", NUMBER, RUNNING(sites)},
    {"running", "rate", NUMBER, RUNNING(rate)},
    {"running", "spread", NUMBER, RUNNING(rate_spread)},
    {"running", "burst", NUMBER, RUNNING(burst)},
    {"running", "seen", PERCENTAGE, RUNNING(seen)},
    {"running", "shared", PERCENTAGE, RUNNING(shared)},
    {"running", "private", PERCENTAGE, RUNNING(private)},
    {"running", "partner", NUMBER, RUNNING(partner)},
    {"running", "lifetime", DURATION, RUNNING(lifetime_ns)},
    {"running", "locked", FLAG, RUNNING(is_locked)},
    {"running", "race", FLAG, RUNNING(is_race)},
    {"prices", "trap", DURATION, MODEL(prices.trap_ns)},
    {"prices", "interrupt", DURATION, MODEL(prices.interrupt_ns)},
    {"prices", "removal", DURATION, MODEL(prices.removal_ns)},
    {"prices", "marked-switch", DURATION, MODEL(prices.marked_switch_ns)},
    {"prices", "open-switch", DURATION, MODEL(prices.open_switch_ns)},
    {"prices", "armed-switch", DURATION, MODEL(prices.armed_switch_ns)},
    {"prices", "timed-switch", DURATION, MODEL(prices.timed_switch_ns)},
    {"prices", "step", DURATION, MODEL(step_ns)},
    {"prices", "scanned-byte", DURATION, MODEL(scanned_byte_ns)},
    {"prices", "link", DURATION, MODEL(link_ns)},
    {"prices", "probe", DURATION, MODEL(probe_ns)},
    {"prices", "hold", DURATION, MODEL(hold_ns)},
    {"prices", "timer", DURATION, MODEL(timer_ns)},
    {"prices", "stack", DURATION, MODEL(stack_ns)},
    {"kernel", "arming", DURATION, MODEL(arming_ns)},
    {"kernel", "reaction", DURATION, MODEL(reaction_ns)},
    {"kernel", "deferred", PERCENTAGE, MODEL(deferred)},
    {"kernel", "uprobes", UPROBES, MODEL(uprobes)},
    {"run", "budget", PERCENTAGE, MODEL(budget)},
    {"run", "max-pause", DURATION, MODEL(max_pause_ns)},
    {"run", "time", DURATION, MODEL(time_ns)},
    {"run", "launched", FLAG, MODEL(is_launched)},
    {"run", "seed", NUMBER, MODEL(seed)},
    {"run", "runs", NUMBER, MODEL(runs)},
    {"measured", "holds", NUMBER, MODEL(measured_holds)},
    {"measured", "first-race", DURATION, MODEL(measured_first_race_ns)},
};

static struct error *read_name(const char *text, const char *const *names, int *number)
{
    for (*number = 0; names[*number]; ++*number) {
        if (strcmp(names[*number], text) == 0)
            return NULL;
    }
    return error_new("'%s' is not %s, %s or %s", text, names[0], names[1], names[2]);
}

static struct error *read_number(const char *name, const char *text, double *number)
{
    char *end;
    *number = strtod(text, &end);
    if (end != text && !*end && *number >= 0 && *number <= LARGEST_NUMBER)
        return NULL;
    return error_new("%s: '%s' is not a number from 0 to %.0f", name, text, LARGEST_NUMBER);
}

static struct error *read_value(const struct key *key, const char *text, void *field)
{
    switch (key->type) {
    case NUMBER:
        return read_number(key->name, text, field);
    case DURATION:
        return parse_duration(key->name, text, BARE_NUMBER_REFUSED, field);
    case PERCENTAGE:
        return parse_percentage(key->name, text, field);
    case CLASS:
    case UPROBES:
        return read_name(text, key->type == CLASS ? class_names : uprobe_names, field);
    case FLAG:
        break;
    }
    *(bool *)field = true;
    return *text ? error_new("%s takes no value", key->name) : NULL;
}

static struct error *read_pair(const char *line, char *pair, char *described)
{
    const char *name = strsep(&pair, "=");
    for (const struct key *key = keys; key < keys + ARRAY_SIZE(keys); key++) {
        if (strcmp(key->line, line) == 0 && strcmp(key->name, name) == 0)
            return read_value(key, pair ?: "", described + key->offset);
    }
    return error_new("'%s %s' is not known; tests/sim/model.c lists the keys", line, name);
}

struct error *model_read_line(struct model *model, const char *line)
{
    AUTO_FREE char *copy = xstrdup(line);
    *strchrnul(copy, '#') = '\0';
    char *rest, *word = strtok_r(copy, BLANKS, &rest);
    if (!word)
        return NULL;

    void *described = model;
    if (strcmp(word, "code") == 0) {
        int code_class;
        TRY(read_name(strtok_r(NULL, BLANKS, &rest) ?: "", class_names, &code_class));
        described = &model->code[code_class];
    } else if (strcmp(word, "running") == 0) {
        vec_push(&model->running,
                 (struct model_running){.functions = 1, .sites = 1, .rate_spread = 1, .burst = 1});
        described = vec_last(&model->running);
    }
    char *pair = strtok_r(NULL, BLANKS, &rest);
    if (!pair)
        return error_new("'%s' has no values", word);
    for (; pair; pair = strtok_r(NULL, BLANKS, &rest))
        TRY(read_pair(word, pair, described));
    return NULL;
}

static struct error *read_file(struct model *model, const char *path, int depth);

static struct error *read_file_line(struct model *model, const char *path, char *line, int depth)
{
    if (!starts_with(line, "include "))
        return model_read_line(model, line);
    if (depth == MOST_INCLUDES)
        return error_new("includes go more than %d deep", MOST_INCLUDES);
    char *rest, *name = strtok_r(line + strlen("include "), BLANKS, &rest);
    AUTO_FREE char *folder = xstrdup(path);
    AUTO_FREE char *included = xasprintf("%s/%s", dirname(folder), name ?: "");
    return read_file(model, included, depth + 1);
}

static struct error *read_file(struct model *model, const char *path, int depth)
{
    FILE *file = fopen(path, "re");
    if (!file)
        return error_from_errno("cannot open %s", path);
    AUTO_FREE char *line = NULL;
    struct error *cause = NULL;
    int number = 0;
    for (size_t size = 0; !cause && getline(&line, &size, file) >= 0; number++)
        cause = read_file_line(model, path, line, depth);
    fclose(file);
    struct error *error = cause ? error_new("%s:%d: %s", path, number, error_text(cause)) : NULL;
    error_free(cause);
    return error;
}

struct error *model_read_file(struct model *model, const char *path)
{
    return read_file(model, path, 0);
}

struct error *model_check(const struct model *model)
{
    if (!model->budget || !model->max_pause_ns || !model->time_ns || !model->loading_ns ||
        !model->prices.trap_ns || model->runs < 1 || model->threads < 1)
        return error_new("the model lacks a run, a program or prices: include machine.model");
    double free_functions[CODE_CLASS_RUNTIME];
    for (int code_class = 0; code_class < CODE_CLASS_RUNTIME; code_class++)
        free_functions[code_class] = (double)(size_t)model->code[code_class].functions;
    vec_for_each (group, &model->running) {
        if ((group->sites && !group->rate) || group->burst < 1 || group->rate_spread < 1)
            return error_new("running sites need a rate, and a burst and a spread of at least 1");
        if ((free_functions[group->code_class] -= group->functions) < 0)
            return error_new("more %s functions run than there are",
                             class_names[group->code_class]);
    }
    return NULL;
}

void model_free(struct model *model)
{
    vec_free(&model->running);
}
