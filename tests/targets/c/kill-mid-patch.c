/*
 * kill-mid-patch in|out TARGET SECONDS RACEWATCH [PID...]: sends SIGKILL to racewatch and the rest
 * while probes are going into the target's executable, or coming out after a SIGINT. If that moment
 * does not come in time, it kills them all the same, and exits with 3.
 */
#include <fcntl.h>

#include "target.h"

#define MISSED 3
#define START_CODE_FIELD 26 /* in /proc/PID/stat; the end follows */

struct text {
    int memory;
    size_t start, size;
    unsigned char *copy;
};

static struct text open_text(const char *pid)
{
    char path[64], stat[1024];
    snprintf(path, sizeof(path), "/proc/%s/stat", pid);
    FILE *file = fopen(path, "re");
    require(file && fgets(stat, sizeof(stat), file), "cannot read %s", path);
    fclose(file);
    char *field = strrchr(stat, ')');
    for (int number = 2; number < START_CODE_FIELD; number++)
        field = strchr(field + 1, ' ');

    snprintf(path, sizeof(path), "/proc/%s/mem", pid);
    struct text text = {.memory = open(path, O_RDONLY), .start = strtoul(field, &field, 10)};
    text.size = strtoul(field, NULL, 10) - text.start;
    text.copy = malloc(text.size);
    return text;
}

static long count_breakpoints(const struct text *text)
{
    require(pread(text->memory, text->copy, text->size, (off_t)text->start) == (ssize_t)text->size,
            "cannot read the target's code");
    long count = 0;
    for (size_t i = 0; i < text->size; i++)
        count += text->copy[i] == 0xcc;
    return count;
}

int main(int argc, char **argv)
{
    if (argc < 5)
        errx(2, "usage: kill-mid-patch in|out TARGET SECONDS RACEWATCH [PID...]");
    int direction = strcmp(argv[1], "in") == 0 ? 1 : -1;
    struct text text = open_text(argv[2]);
    int64_t deadline_ns = clock_now() + strtol(argv[3], NULL, 10) * SECOND;
    long count = count_breakpoints(&text);
    if (direction < 0)
        kill((pid_t)strtol(argv[4], NULL, 10), SIGINT);

    /* One change may be a whole batch. Two in a row show the kernel at work. */
    int changes = 0;
    while (changes < 2 && clock_now() < deadline_ns) {
        long before = count;
        count = count_breakpoints(&text);
        changes = COMPARE(count, before) == direction ? changes + 1 : 0;
    }
    for (int i = 4; i < argc; i++)
        kill((pid_t)strtol(argv[i], NULL, 10), SIGKILL);
    free(text.copy);
    return changes < 2 ? MISSED : 0;
}
