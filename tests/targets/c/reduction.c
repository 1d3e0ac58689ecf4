/* An OpenMP loop without its `reduction`. Its twin's threads write only atomically. C, and C++ too.
 */
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define NOINLINE __attribute__((noinline))
#define COUNT 2000
#define LIFETIME_SECONDS 1800

double weights[COUNT];
int last;

NOINLINE double sum_racily(const double *values, int count)
{
    double sum = 0;
#pragma omp parallel for num_threads(2)
    for (int i = 0; i < count; i++)
        sum += values[i]; /* race: sum */
    return sum;
}

NOINLINE double sum_correctly(const double *values, int count)
{
    double sum = 0;
#pragma omp parallel for num_threads(2) reduction(+ : sum)
    for (int i = 0; i < count; i++) {
        sum += values[i];
#pragma omp atomic write
        last = i;
    }
    return sum;
}

int main(int argc, char **argv)
{
    alarm(LIFETIME_SECONDS);
    puts("ready");
    fflush(stdout);
    for (;; usleep(500))
        (argc > 1 && strcmp(argv[1], "racy") == 0 ? sum_racily : sum_correctly)(weights, COUNT);
}
