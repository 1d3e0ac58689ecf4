/* A preloaded library that copies the program's code as it starts, as if for huge pages. */
#include <fcntl.h>
#include <link.h>
#include <sys/mman.h>

#include "../targets/c/target.h"

static int copy_program(struct dl_phdr_info *program, size_t size, void *unused)
{
    (void)size, (void)unused;
    int file = open("/proc/self/exe", O_RDONLY);
    for (const Elf64_Phdr *text = program->dlpi_phdr;
         text < program->dlpi_phdr + program->dlpi_phnum; text++) {
        if (text->p_type != PT_LOAD || !(text->p_flags & PF_X))
            continue;
        void *code = (void *)(program->dlpi_addr + text->p_vaddr);
        size_t bytes = text->p_filesz;
        void *copy = mmap(NULL, bytes, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        require(pread(file, copy, bytes, (off_t)text->p_offset) > 0, "cannot read the program");
        require(memcmp(code, copy, bytes) == 0, "the code has a breakpoint in it");
        require(mprotect(copy, bytes, PROT_READ | PROT_EXEC) == 0, "cannot run the copy");
    }
    return 1; /* the program comes first */
}

static __attribute__((constructor)) void start(void)
{
    dl_iterate_phdr(copy_program, NULL);
}
