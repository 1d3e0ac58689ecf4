#include "model/race.h"

#include "base/intern.h"
#include "base/util.h"

/* A race of no known kind may be anything, so it ranks above those that look mild. */
static const struct {
    const char *name;
    unsigned harm;
} kinds[RACE_KIND_COUNT] = {
    [RACE_KIND_TORN_VALUE] = {"torn_value", 4},
    [RACE_KIND_LOST_UPDATE] = {"lost_update", 3},
    [RACE_KIND_UNKNOWN] = {NULL, 2},
    [RACE_KIND_FLAG] = {"flag", 1},
    [RACE_KIND_SAME_VALUE] = {"same_value", 0},
};

bool frame_same_place(const struct frame *a, const struct frame *b)
{
    if (a->line && b->line)
        return a->function == b->function && a->file == b->file && a->line == b->line;
    return a->module_address == b->module_address && a->build_id == b->build_id &&
           (a->build_id || a->module == b->module);
}

const char *frame_module_name(const struct frame *frame)
{
    return frame->module ? basename(frame->module) : NULL;
}

const struct frame *access_top(const struct access *access)
{
    static const struct frame unknown;
    return access->stack.count ? access->stack.items : &unknown;
}

bool access_starts_at_return(const struct access accesses[2], int side)
{
    return side == 0 && accesses[side].via;
}

const char *access_kind_name(enum access_kind kind)
{
    return kind == ACCESS_WRITE ? "write" : "read";
}

const char *verdict_name(enum verdict verdict)
{
    return verdict == VERDICT_CONFIRMED ? "confirmed" : "possible";
}

const char *race_kind_name(enum race_kind kind)
{
    return kinds[kind].name;
}

enum race_kind race_kind_named(const char *name)
{
    for (enum race_kind kind = 0; name && kind < RACE_KIND_COUNT; kind++) {
        if (kinds[kind].name && strcmp(kinds[kind].name, name) == 0)
            return kind;
    }
    return RACE_KIND_UNKNOWN;
}

unsigned race_kind_harm(enum race_kind kind)
{
    return kinds[kind].harm;
}

enum race_kind race_kind_worse(enum race_kind a, enum race_kind b)
{
    return race_kind_harm(b) > race_kind_harm(a) ? b : a;
}

const char *race_variable(const struct race *race)
{
    return race->accesses[1].variable ?: race->accesses[0].variable;
}

const char *go_test_named_in(const char *function)
{
    static const char *const prefixes[] = {".Test", ".Benchmark", ".Example", ".Fuzz"};
    const char *dot = function ? strchr(strrchr(function, '/') ?: function, '.') : NULL;
    for (size_t i = 0; dot && i < ARRAY_SIZE(prefixes); i++) {
        if (!starts_with(dot, prefixes[i]))
            continue;
        AUTO_FREE char *name = xasprintf("%.*s", (int)strcspn(dot + 1, "."), dot + 1);
        return strcmp(name, "TestMain") == 0 ? NULL : intern(name);
    }
    return NULL;
}

static const char *test_on(const frame_vec *stack)
{
    const char *outermost = NULL;
    vec_for_each (frame, stack) {
        if (frame->file && ends_with(frame->file, "_test.go"))
            outermost = go_test_named_in(frame->function) ?: outermost;
    }
    return outermost;
}

const char *race_test(const struct race *race, bool *is_on_stack)
{
    const char *test = NULL;
    for (int side = 0; side < 2 && !test; side++)
        test = test_on(&race->accesses[side].stack) ?: test_on(&race->accesses[side].created_at);
    *is_on_stack = test;
    return test ?: race->accesses[0].latest_test;
}

bool race_is_volatile(const struct race *race)
{
    return race->accesses[0].is_volatile || race->accesses[1].is_volatile;
}

bool race_is_also_known_as(const struct race *race, const struct identity_key *key)
{
    return key->kind == KEY_ID && key->hash != race->id;
}

int race_compare_urgency(const struct race *a, const struct race *b)
{
    return COMPARE(b->verdict, a->verdict)
               ?: COMPARE(race_kind_harm(b->kind), race_kind_harm(a->kind));
}

struct access access_without_stacks(const struct access *access)
{
    struct access copy = *access;
    copy.stack = copy.created_at = (frame_vec){0};
    copy.created_at_sampled = false;
    return copy;
}

void access_free(struct access *access)
{
    vec_free(&access->stack);
    vec_free(&access->created_at);
}

void race_free(struct race *race)
{
    vec_free(&race->keys);
    pending_free(race->pending);
    race->pending = NULL;
    access_free(&race->accesses[0]);
    access_free(&race->accesses[1]);
    vec_free(&race->sightings);
}

void races_free(race_vec *races)
{
    vec_for_each (race, races)
        race_free(race);
    vec_free(races);
}
