/* Two threads store once each, and the program is over within a millisecond. */
#include <pthread.h>
#include <stdlib.h>

int last_finisher;

static void *finish(void *unused)
{
    last_finisher = 1; /* race: once */
    return unused;
}

int main(void)
{
    int is_fixed = getenv("FIXED") != NULL;
    pthread_t first, second;
    pthread_create(&first, NULL, finish, NULL);
    if (is_fixed)
        pthread_join(first, NULL);
    pthread_create(&second, NULL, finish, NULL);
    if (!is_fixed)
        pthread_join(first, NULL);
    pthread_join(second, NULL);
    return !last_finisher;
}
