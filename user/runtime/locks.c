#include "runtime/locks.h"

#include <strings.h>

#include "base/util.h"
#include "runtime/names.h"
#include "runtime/native.h"

#define MOST_NESTED 3
#define SLOW_PATH_STEPS 12 /* from an inlined lock's atomic instruction to its call */
#define UNREACHED (-1)

struct ending {
    const char *text;
    int change; /* in the number of locks held */
};

/* The first that matches counts. */
static const struct ending whole_calls[] = {
    {"unlock", -1}, {"unlockEv", -1}, {"block", 0}, {"blockEv", 0}, {"clock", 0},
    {"clockEv", 0}, {"nolock", 0},    {"lock", 1},  {"lockEv", 1},  {NULL, 0},
};

/* Go inlines a lock's fast path, and calls these only under contention. */
static const struct ending slow_paths[] = {
    {"unlockSlow", -1},        {"lockSlow", 1}, {"SemacquireMutex", 1},
    {"SemacquireRWMutexR", 1}, {NULL, 0},
};

static int change_by(const struct image *image, const struct instruction *call,
                     const struct ending *endings)
{
    const char *name = native_callee_of(image, call, 0) ?: "";
    size_t length = strlen(name);
    for (; endings->text; endings++) {
        size_t size = strlen(endings->text);
        if (size <= length && strcasecmp(name + length - size, endings->text) == 0)
            break;
    }
    return endings->change;
}

static int compare_to_step(const void *address, const void *step)
{
    return COMPARE(*(const uint64_t *)address, ((const struct scanned *)step)->instruction.address);
}

static struct scanned *step_at(const struct scan *scan, uint64_t address)
{
    return bsearch(&address, scan->steps.items, scan->steps.count, sizeof(*scan->steps.items),
                   compare_to_step);
}

/* Each is NULL if there is none in the function. */
static void find_successors(const struct scan *scan, const struct scanned *step,
                            const struct scanned *successors[2])
{
    const struct instruction *instruction = &step->instruction;
    enum flow flow = instruction->flow;
    const struct scanned *next = step + 1;
    bool falls = flow != FLOW_JUMP && flow != FLOW_STOP && next <= vec_last(&scan->steps);
    successors[0] = falls ? next : NULL;
    successors[1] =
        flow == FLOW_JUMP || flow == FLOW_BRANCH ? step_at(scan, instruction->target) : NULL;
}

static int change_on_slow_path(const struct image *image, const struct scan *scan,
                               const struct scanned *step, int steps_left)
{
    if (!step || !steps_left || step->instruction.locked)
        return 0;
    if (step->instruction.flow == FLOW_CALL)
        return change_by(image, &step->instruction, slow_paths);
    const struct scanned *next[2];
    find_successors(scan, step, next);
    return change_on_slow_path(image, scan, next[0], steps_left - 1)
               ?: change_on_slow_path(image, scan, next[1], steps_left - 1);
}

static int change_at(const struct image *image, const struct scan *scan, const struct scanned *step)
{
    const struct instruction *instruction = &step->instruction;
    if (instruction->locked && step < vec_last(&scan->steps))
        return change_on_slow_path(image, scan, step + 1, SLOW_PATH_STEPS);
    return instruction->flow == FLOW_CALL ? change_by(image, instruction, whole_calls) : 0;
}

static bool never_returns(const struct image *image, const struct instruction *call)
{
    static const char *const endings[] = {
        "runtime.gopanic",
        "runtime.panic*",
        "runtime.goPanic*",
        "runtime.morestack*",
        "abort",
        "exit",
        "__assert_fail",
        "__stack_chk_fail",
        "_Unwind_Resume",
        NULL,
    };
    return call->flow == FLOW_CALL && name_is_in(native_callee_of(image, call, 0), endings);
}

struct count {
    int8_t change;
    bool never_returns;               /* so what follows it is unrelated */
    int8_t held;                      /* before the step */
    uint32_t lock_steps[MOST_NESTED]; /* as in struct scanned, on one of the paths */
};

enum paths {
    FEWEST_ON_ANY = -1,
    MOST_ON_ANY = 1,
};

static void count_held(const struct scan *scan, struct count *counts, int8_t at_entry,
                       enum paths paths)
{
    for (size_t i = 0; i < scan->steps.count; i++)
        counts[i].held = (int8_t)(i ? UNREACHED : at_entry);
    for (bool has_changed = true; has_changed;) {
        has_changed = false;
        for (size_t i = 0; i < scan->steps.count; i++) {
            if (counts[i].held == UNREACHED || counts[i].never_returns)
                continue;
            const struct scanned *next[2];
            find_successors(scan, &scan->steps.items[i], next);
            int held = CLAMP(counts[i].held + counts[i].change, 0, MOST_NESTED);
            for (int way = 0; way < 2; way++) {
                struct count *to = next[way] ? &counts[next[way] - scan->steps.items] : NULL;
                if (!to || (to->held != UNREACHED && COMPARE(held, to->held) != paths))
                    continue;
                to->held = (int8_t)held;
                memmove(to->lock_steps, counts[i].lock_steps, sizeof(to->lock_steps));
                if (counts[i].change > 0)
                    to->lock_steps[held - 1] = i + 1;
                has_changed |= to <= &counts[i];
            }
        }
    }
}

/* Whether it gives up a lock that it has taken on no path. */
static bool is_entered_locked(const struct scan *scan, struct count *counts)
{
    count_held(scan, counts, 0, MOST_ON_ANY);
    for (size_t i = 0; i < scan->steps.count; i++) {
        if (counts[i].held == 0 && counts[i].change < 0)
            return true;
    }
    return false;
}

void locks_follow(const struct image *image, struct scan *scan)
{
    AUTO_FREE struct count *counts = xcalloc(scan->steps.count, sizeof(*counts));
    bool has_locks = false;
    for (size_t i = 0; i < scan->steps.count; i++) {
        counts[i].change = (int8_t)change_at(image, scan, &scan->steps.items[i]);
        has_locks |= counts[i].change != 0;
    }
    if (!has_locks)
        return;
    for (size_t i = 0; i < scan->steps.count; i++)
        counts[i].never_returns = never_returns(image, &scan->steps.items[i].instruction);
    count_held(scan, counts, (int8_t)is_entered_locked(scan, counts), FEWEST_ON_ANY);
    for (size_t i = 0; i < scan->steps.count; i++) {
        struct scanned *step = &scan->steps.items[i];
        step->is_locked = counts[i].held > 0;
        step->lock_step = step->is_locked ? counts[i].lock_steps[counts[i].held - 1] : 0;
    }
}

bool locks_held_at(const struct scan *scan, uint64_t address)
{
    return step_at(scan, address)->is_locked;
}

const struct scanned *locks_taken_for(const struct scan *scan, uint64_t address)
{
    uint32_t lock_step = step_at(scan, address)->lock_step;
    return lock_step ? &scan->steps.items[lock_step - 1] : NULL;
}
