/*
 * relock [racy|correct]: a reader picks the current table under a lock, and reads it afterwards.
 * The racy writer changes that table. The correct one changes the other, and swaps the two after
 * every second change. What it has been writing is then what is read, and not what it writes next.
 */
#include "target.h"

struct table {
    volatile long limit;
    long readers;
};

static pthread_mutex_t tables_lock = PTHREAD_MUTEX_INITIALIZER;
static struct table *current, *spare;

static NOINLINE void set_limit(struct table *table, long limit)
{
    table->limit = limit; /* race: write */
}

static NOINLINE long get_limit(const struct table *table)
{
    return table->limit; /* race: read */
}

static void *reload(void *racy)
{
    for (long limit = 1; running(); pause_about(200 * MILLISECOND)) {
        pthread_mutex_lock(&tables_lock);
        if (racy) {
            set_limit(current, limit++);
        } else if (!spare->readers) {
            struct table *next = spare;
            set_limit(next, limit++);
            if (limit % 2) {
                spare = current;
                current = next;
            }
        }
        pthread_mutex_unlock(&tables_lock);
    }
    return NULL;
}

static void *serve(void *unused)
{
    for (long last = 0; running(); pause_about(300 * MICROSECOND)) {
        pthread_mutex_lock(&tables_lock);
        struct table *table = current;
        table->readers++;
        pthread_mutex_unlock(&tables_lock);
        long limit = get_limit(table);
        require(limit >= last, "the limit fell from %ld to %ld", last, limit);
        last = limit;
        pthread_mutex_lock(&tables_lock);
        table->readers--;
        pthread_mutex_unlock(&tables_lock);
    }
    return unused;
}

int main(int argc, char **argv)
{
    static struct table tables[2];
    bool racy = racy_variant(argc, argv);
    current = &tables[0];
    spare = &tables[1];
    target_init();
    pthread_t threads[] = {spawn(reload, racy), spawn(serve, 0)};
    announce_ready();
    join_all(threads, ARRAY_SIZE(threads));
    return 0;
}
