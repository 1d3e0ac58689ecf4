/*
 * Runs every form of store in forms.S about 100 times a second, on changing values, and checks
 * each. At the end it prints how many forms and rounds that made.
 */
#include "target.h"

struct form {
    const char *name;
    bool (*agrees)(uint64_t value, uint64_t other);
};

extern const struct form forms[]; /* ends with a NULL name */
extern uint64_t forms_cell[2];

void only_vex_store(void *to, const void *from);
void only_rep_stosb(void *to, int byte, size_t size);
void only_locked_add(uint64_t *to, uint64_t amount);
uint64_t data_in_text(void);

static size_t check_forms(uint64_t *seed)
{
    size_t count = 0;
    for (const struct form *form = forms; form->name; form++, count++) {
        forms_cell[0] = random_next(seed);
        forms_cell[1] = random_next(seed);
        uint64_t value = random_next(seed);
        uint64_t other = value % 4 ? random_next(seed) : value; /* equal ones set the zero flag */
        require(form->agrees(value, other), "form_%s left wrong memory, flags or registers",
                form->name);
    }
    return count;
}

static void check_unprobed_code(uint64_t *seed)
{
    static uint64_t pair[2];
    static unsigned char page[4096];
    const uint64_t from[2] = {random_next(seed), random_next(seed)};

    if (__builtin_cpu_supports("avx")) {
        only_vex_store(pair, from);
        require(memcmp(pair, from, sizeof(pair)) == 0, "a VEX store was dropped");
    }

    uint64_t sum = pair[0] + from[1];
    only_locked_add(&pair[0], from[1]);
    require(pair[0] == sum, "a locked add was dropped");

    unsigned char byte = from[0];
    only_rep_stosb(page, byte, sizeof(page));
    require(page[0] == byte && memcmp(page, page + 1, sizeof(page) - 1) == 0,
            "rep stosb left wrong bytes");

    require(data_in_text() == 0xc3378948c3078948, "data among the instructions was overwritten");
}

int main(void)
{
    target_init();
    announce_ready();
    uint64_t seed = 1;
    size_t count = 0, rounds = 0;
    for (; running(); rounds++) {
        count = check_forms(&seed);
        check_unprobed_code(&seed);
        pause_about(10 * MILLISECOND);
    }
    printf("checked %zu forms %zu times\n", count, rounds);
    return 0;
}
