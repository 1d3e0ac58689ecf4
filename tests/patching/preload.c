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
        void *original =
            mmap(NULL, text->p_filesz, PROT_READ, MAP_PRIVATE, file, (off_t)text->p_offset);
        require(memcmp(code, original, text->p_filesz) == 0, "the copy has a breakpoint in it");
        require(mprotect(original, text->p_filesz, PROT_READ | PROT_EXEC) == 0,
                "cannot run the copy");
    }
    return 1; /* the program comes first */
}

static __attribute__((constructor)) void start(void)
{
    dl_iterate_phdr(copy_program, NULL);
}
