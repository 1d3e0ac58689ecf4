/* markup: races whose function, thread, file and source line try to break out of a report. */
#include "target.h"

static long visits, orders;

static void count_visit(void) __asm__("</script><img src=x onerror=alert(1)>");
static void count_order(void) __asm__("[link](https://example.invalid){0}");

static NOINLINE void count_visit(void)
{
    visits++; /* <!--<script>&amp; */ /* race: write */
}

static void *serve(void *unused)
{
    pthread_setname_np(pthread_self(), "<b>\033[31m\xff</b>");
    while (running()) {
        count_visit();
        count_order();
        pause_about(500 * MICROSECOND);
    }
    return unused;
}

int main(void)
{
    target_init();
    pthread_t threads[] = {spawn(serve, 0), spawn(serve, 0)};
    announce_ready();
    join_all(threads, ARRAY_SIZE(threads));
    printf("%ld visits, %ld orders\n", visits, orders);
    return 0;
}

#line 7 "/generated/a b/50%#ü?.c"
static NOINLINE void count_order(void)
{
    orders++;
}
