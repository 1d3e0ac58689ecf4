/* measure COMMAND...: runs it, then prints its exit status, milliseconds and peak memory in KiB. */
#include <stdio.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"

int main(int argc, char **argv)
{
    int64_t began_ns = clock_now();
    pid_t child = argc > 1 ? fork() : -1;
    if (child == 0) {
        execvp(argv[1], argv + 1);
        _exit(127);
    }
    int status;
    struct rusage usage;
    if (child < 0 || wait4(child, &status, 0, &usage) < 0 || !WIFEXITED(status))
        return 1;
    printf("%d %ld %ld\n", WEXITSTATUS(status), (long)((clock_now() - began_ns) / MILLISECOND),
           usage.ru_maxrss);
    return 0;
}
