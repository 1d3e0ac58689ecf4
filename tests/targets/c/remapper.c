/*
 * remapper FILE OFFSET SIZE: many times a second, maps the file's code and unmaps it again, as
 * a server does that reloads a plugin, and V8 with its own executable.
 */
#include <fcntl.h>
#include <sys/mman.h>

#include "target.h"

int main(int argc, char **argv)
{
    target_init();
    require(argc == 4, "usage: remapper FILE OFFSET SIZE");
    int file = open(argv[1], O_RDONLY);
    off_t offset = strtol(argv[2], NULL, 0);
    size_t size = strtoul(argv[3], NULL, 0);
    announce_ready();
    for (uint64_t round = 0; running(); round++) {
        void *elsewhere = (void *)((16 + round % 1000) << 32);
        void *code = mmap(elsewhere, size, PROT_READ | PROT_EXEC, MAP_PRIVATE, file, offset);
        require(code != MAP_FAILED, "cannot map %s", argv[1]);
        pause_about(20 * MILLISECOND);
        munmap(code, size);
        pause_about(20 * MILLISECOND);
    }
    return 0;
}
