/* Correct code of every kind at once, each kind on two threads. It must draw no confirmed race. */
#include <sched.h>

#include "target.h"

#define BURST 50

/* A ledger balances unless two threads are inside it at once. */
struct ledger {
    long credit;
    long entries;
    long debit;
};

static NOINLINE void audit(const struct ledger *ledger)
{
    require(ledger->credit + ledger->debit == 0, "a ledger does not balance");
}

static NOINLINE void post(struct ledger *ledger, long amount)
{
    audit(ledger);
    ledger->credit += amount;
    ledger->entries++;
    ledger->debit -= amount;
}

static struct ledger *ledger_create(long amount)
{
    struct ledger *ledger = calloc(1, sizeof(*ledger));
    require(ledger, "out of memory");
    post(ledger, amount);
    return ledger;
}

static void use_mutex(int who, long turn)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static struct ledger ledger;
    pthread_mutex_lock(&lock);
    post(&ledger, who + turn);
    pthread_mutex_unlock(&lock);
}

static void use_rwlock(int who, long turn)
{
    static pthread_rwlock_t lock = PTHREAD_RWLOCK_INITIALIZER;
    static struct ledger ledger;
    if (turn % 4 == who) {
        pthread_rwlock_wrlock(&lock);
        post(&ledger, turn);
    } else {
        pthread_rwlock_rdlock(&lock);
        audit(&ledger);
    }
    pthread_rwlock_unlock(&lock);
}

static pthread_spinlock_t library_spin_lock;

static void use_library_spin_lock(int who, long turn)
{
    static struct ledger ledger;
    pthread_spin_lock(&library_spin_lock);
    post(&ledger, who + turn);
    pthread_spin_unlock(&library_spin_lock);
}

/* The unlock is a plain MOV, and the waiter polls with another. */
static void use_own_spin_lock(int who, long turn)
{
    static atomic_int taken;
    static struct ledger ledger;
    while (atomic_load_explicit(&taken, memory_order_relaxed) ||
           atomic_exchange_explicit(&taken, 1, memory_order_acquire))
        sched_yield();
    post(&ledger, who + turn);
    atomic_store_explicit(&taken, 0, memory_order_release);
}

/* The wait is timed because the other thread may have stopped. */
static void use_condition(int who, long turn)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;
    static struct ledger ledger;
    static int next;
    pthread_mutex_lock(&lock);
    while (next != who && running()) {
        struct timespec deadline = clock_timespec(clock_read(CLOCK_REALTIME) + 50 * MILLISECOND);
        pthread_cond_timedwait(&changed, &lock, &deadline);
    }
    post(&ledger, turn);
    next = !who;
    pthread_mutex_unlock(&lock);
    pthread_cond_signal(&changed);
}

/* A counter made of a load and a store loses updates, but does not race. */
#define COUNT_C11(type, load_order, store_order)                               \
    do {                                                                       \
        static _Atomic(type) counter;                                          \
        type seen = atomic_load_explicit(&counter, memory_order_##load_order); \
        atomic_store_explicit(&counter, seen + 1, memory_order_##store_order); \
    } while (0)

#define COUNT_BUILTIN(type, load_order, store_order)                  \
    do {                                                              \
        static type counter;                                          \
        type seen = __atomic_load_n(&counter, __ATOMIC_##load_order); \
        __atomic_store_n(&counter, seen + 1, __ATOMIC_##store_order); \
    } while (0)

#define MODIFY(type, order)                                                                     \
    do {                                                                                        \
        static type word;                                                                       \
        type seen = __atomic_fetch_add(&word, 1, __ATOMIC_##order);                             \
        __atomic_compare_exchange_n(&word, &seen, 0, true, __ATOMIC_##order, __ATOMIC_RELAXED); \
        __atomic_fetch_or(&word, 1, __ATOMIC_##order);                                          \
        __atomic_store_n(&word, seen, __ATOMIC_RELAXED);                                        \
    } while (0)

#define IN_EVERY_WIDTH(operation, ...)    \
    do {                                  \
        operation(uint8_t, __VA_ARGS__);  \
        operation(uint16_t, __VA_ARGS__); \
        operation(uint32_t, __VA_ARGS__); \
        operation(uint64_t, __VA_ARGS__); \
    } while (0)

static void use_c11_atomics(int who, long turn)
{
    (void)who, (void)turn;
    IN_EVERY_WIDTH(COUNT_C11, relaxed, relaxed);
    IN_EVERY_WIDTH(COUNT_C11, consume, release);
    IN_EVERY_WIDTH(COUNT_C11, acquire, release);
    IN_EVERY_WIDTH(COUNT_C11, seq_cst, seq_cst);
}

static void use_builtin_atomics(int who, long turn)
{
    (void)who, (void)turn;
    IN_EVERY_WIDTH(COUNT_BUILTIN, RELAXED, RELAXED);
    IN_EVERY_WIDTH(COUNT_BUILTIN, ACQUIRE, RELEASE);
    IN_EVERY_WIDTH(COUNT_BUILTIN, SEQ_CST, SEQ_CST);
    IN_EVERY_WIDTH(MODIFY, RELAXED);
    IN_EVERY_WIDTH(MODIFY, ACQ_REL);
}

/* A ring with one producer and one consumer: plain slots, ordered by two atomic indices. */
static void use_lock_free_queue(int who, long turn)
{
    static long slots[16];
    static atomic_long head, tail;
    long first = atomic_load_explicit(&head, memory_order_acquire);
    long end = atomic_load_explicit(&tail, memory_order_acquire);
    if (who == 0 && end - first < (long)ARRAY_SIZE(slots)) {
        slots[end % ARRAY_SIZE(slots)] = end;
        atomic_store_explicit(&tail, end + 1, memory_order_release);
    } else if (who == 1 && first < end) {
        require(slots[first % ARRAY_SIZE(slots)] == first, "the queue lost an item");
        slots[first % ARRAY_SIZE(slots)] = -turn;
        atomic_store_explicit(&head, first + 1, memory_order_release);
    }
}

struct counted {
    atomic_int references;
    struct ledger *ledger;
};

static void counted_release(struct counted *counted)
{
    if (!counted)
        return;
    audit(counted->ledger);
    if (atomic_fetch_sub_explicit(&counted->references, 1, memory_order_acq_rel) == 1) {
        post(counted->ledger, 1);
        free(counted->ledger);
        free(counted);
    }
}

/* Each thread keeps one reference to a new object, and leaves one for whoever comes next. */
static void use_reference_counts(int who, long turn)
{
    static _Atomic(struct counted *) mailbox;
    struct counted *counted = malloc(sizeof(*counted));
    require(counted, "out of memory");
    atomic_init(&counted->references, 2);
    counted->ledger = ledger_create(who + turn);
    counted_release(atomic_exchange(&mailbox, counted));
    counted_release(counted);
}

static void use_neighbouring_bytes(int who, long turn)
{
    static _Alignas(8) struct {
        uint8_t bytes[2];
        uint16_t halves[2];
    } word;
    require(word.bytes[who] == (uint8_t)turn && word.halves[who] == (uint16_t)turn,
            "a neighbour's store spilled");
    word.bytes[who]++;
    word.halves[who]++;
}

/* Vector and masked instructions in libc reach past a short string, into the other's counters. */
static void use_memset_beside_counters(int who, long turn)
{
    static _Alignas(64) struct {
        char text[12];
        uint32_t counters[13];
    } line;
    if (who == 0) {
        size_t length = 1 + turn % (sizeof(line.text) - 1);
        memset(line.text, 'x', length);
        line.text[length] = '\0';
        require(strlen(line.text) == length && !strchr(line.text, 'y'), "a short string changed");
    } else {
        size_t count = ARRAY_SIZE(line.counters);
        require(line.counters[turn % count]++ == turn / count, "memset spilled");
    }
}

/* Memory that one thread allocated is freed by the other, and soon allocated again. */
static void use_freed_memory_again(int who, long turn)
{
    static _Atomic(struct ledger *) mailboxes[8];
    struct ledger *left = atomic_exchange(&mailboxes[turn % 8], ledger_create(who));
    if (left)
        post(left, turn);
    free(left);
}

static void (*const kinds[])(int who, long turn) = {
    use_mutex,
    use_rwlock,
    use_library_spin_lock,
    use_own_spin_lock,
    use_condition,
    use_c11_atomics,
    use_builtin_atomics,
    use_lock_free_queue,
    use_reference_counts,
    use_neighbouring_bytes,
    use_memset_beside_counters,
    use_freed_memory_again,
};

static void *run_kind(void *argument)
{
    uintptr_t index = (uintptr_t)argument;
    for (long turn = 0; running(); turn++) {
        kinds[index / 2]((int)(index % 2), turn);
        if (turn % BURST == 0)
            pause_about(MILLISECOND);
    }
    return NULL;
}

int main(void)
{
    target_init();
    pthread_spin_init(&library_spin_lock, PTHREAD_PROCESS_PRIVATE);
    pthread_t threads[2 * ARRAY_SIZE(kinds)];
    for (size_t i = 0; i < ARRAY_SIZE(threads); i++)
        threads[i] = spawn(run_kind, i);
    announce_ready();
    join_all(threads, ARRAY_SIZE(threads));
    return 0;
}
