/*
 * memset [racy|correct] [clear|copy]: races whose stores libc makes for its caller. One buffer is
 * cleared while it is read; another is the destination of two memcpy calls. Both, unless one is
 * named.
 */
#include "target.h"

#define CAPACITY 256
#define PERIOD (2 * MILLISECOND)

/* The compiler cannot know the size, so it really calls libc. */
struct buffer {
    pthread_mutex_t lock;
    size_t size;
    unsigned char *bytes;
};

static struct buffer histogram, banner;
static bool racy;
static atomic_long total;

static void buffer_init(struct buffer *buffer)
{
    pthread_mutex_init(&buffer->lock, NULL);
    buffer->size = CAPACITY;
    buffer->bytes = calloc(1, CAPACITY);
    require(buffer->bytes, "out of memory");
}

static void enter(struct buffer *buffer)
{
    if (!racy)
        pthread_mutex_lock(&buffer->lock);
}

static void leave(struct buffer *buffer)
{
    if (!racy)
        pthread_mutex_unlock(&buffer->lock);
}

static NOINLINE void clear_histogram(void)
{
    enter(&histogram);
    memset(histogram.bytes, 0, histogram.size); /* race: clear */
    leave(&histogram);
}

static NOINLINE long sum_histogram(void)
{
    long sum = 0;
    enter(&histogram);
    for (size_t i = 0; i < histogram.size; i++)
        sum += histogram.bytes[i]; /* race: read */
    leave(&histogram);
    return sum;
}

static NOINLINE void replace_banner(const char *text)
{
    enter(&banner);
    memcpy(banner.bytes, text, banner.size); /* race: copy */
    leave(&banner);
}

static void *run_clearer(void *unused)
{
    for (; running(); pause_about(PERIOD))
        clear_histogram();
    return unused;
}

static void *run_reader(void *unused)
{
    for (; running(); pause_about(PERIOD))
        total += sum_histogram();
    return unused;
}

static void *run_copier(void *name)
{
    char text[CAPACITY] = {0};
    for (long turn = 0; running(); turn++) {
        snprintf(text, sizeof(text), "%s, turn %ld", (const char *)name, turn);
        replace_banner(text);
        pause_about(PERIOD);
    }
    return NULL;
}

int main(int argc, char **argv)
{
    racy = racy_variant(argc, argv);
    bool clear = argc < 3 || strcmp(argv[2], "clear") == 0;
    bool copy = argc < 3 || strcmp(argv[2], "copy") == 0;
    if (!clear && !copy)
        errx(2, "the race is clear or copy, not %s", argv[2]);

    target_init();
    buffer_init(&histogram);
    buffer_init(&banner);
    pthread_t threads[4];
    size_t count = 0;
    if (clear) {
        threads[count++] = spawn(run_clearer, 0);
        threads[count++] = spawn(run_reader, 0);
    }
    if (copy) {
        threads[count++] = spawn(run_copier, (uintptr_t) "east");
        threads[count++] = spawn(run_copier, (uintptr_t) "west");
    }
    announce_ready();
    join_all(threads, count);
    return 0;
}
