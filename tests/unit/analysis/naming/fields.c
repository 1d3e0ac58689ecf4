/* The last store on a line with a "names:" comment must get that name, or none for "nothing". */
#include <stdlib.h>

typedef struct {
    long misses, hits;
} stats_t;

struct conn {
    int fd;
    unsigned open : 1, busy : 1;
    volatile stats_t stats;
    struct conn *peer;
    long slots[4];
    union {
        long number;
        double real;
    } value;
    struct {
        int inner;
    };
};

struct other {
    long first, second;
};

stats_t stats;
static stats_t split;
struct {
    int key, count;
} table[8];
short grid[3][5];
struct conn *current;

void escape(void *pointer);

static inline void count_hit(volatile stats_t *counters)
{
    counters->hits = 1; /* names: conn->stats.hits */
}

void global_field(void)
{
    stats.hits = 1; /* names: stats.hits */
}

void global_element(void)
{
    table[3].count = 1; /* names: table[3].count */
}

void global_grid(void)
{
    grid[2][1] = 1; /* names: grid[2][1] */
}

long global_in_pieces(void)
{
    return ++split.hits; /* names: split.hits */
}

int function_static(void)
{
    static int calls;
    return ++calls; /* names: calls */
}

void inlined(struct conn *conn)
{
    count_hit(&conn->stats);
}

void from_void(void *argument)
{
    struct conn *conn = argument;
    conn->fd = 1; /* names: conn->fd */
}

void element(struct conn *conn, long index)
{
    conn->slots[index] = 1; /* names: conn->slots[2] */
}

void anonymous(struct conn *conn)
{
    conn->inner = 1; /* names: conn->inner */
}

void through_global(void)
{
    current->stats.hits = 1; /* names: current->stats.hits */
}

void through_field(struct conn *conn)
{
    conn->peer->fd = 1; /* names: conn->peer->fd */
}

void through_stack(void)
{
    struct conn *found;
    escape(&found);
    found->fd = 1; /* names: found->fd */
}

void in_union(struct conn *conn)
{
    conn->value.number = 1; /* names: nothing */
}

void in_bits(struct conn *conn)
{
    conn->busy = 1; /* names: nothing */
}

void wrong_size(struct conn *conn)
{
    *(short *)&conn->fd = 1; /* names: nothing */
}

void outside(struct conn *conn)
{
    conn[1].fd = 1; /* names: nothing */
}

void disputed(stats_t *counters)
{
    struct other *other = (struct other *)counters;
    other->second = 1; /* names: nothing */
}

void either(struct conn *conn, int which)
{
    /* In assembly, since a compiler would give each branch a store of its own. */
#define LOAD_EITHER "mov %0, %%rax; test %2, %2; jz 1f; mov %1, %%rax; 1: "
#define OPERANDS "m"(conn->peer), "m"(current), "r"(which) : "rax", "memory"
    __asm__(LOAD_EITHER "movl $1, (%%rax)" : : OPERANDS); /* names: nothing */
}

struct conn *fresh(int fd)
{
    struct conn *conn = malloc(sizeof(*conn));
    conn->fd = fd; /* names: conn->fd */
    escape(conn);
    return conn;
}
