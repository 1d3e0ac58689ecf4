/* The ways in which a program writes to its own code. A macro chooses one. */
#include "hook.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/user.h>

#include "../targets/c/target.h"

#define RUNNABLE (PROT_READ | PROT_EXEC)
#define PAGE_OF(code) ((char *)((uintptr_t)(code)&PAGE_MASK))

#if defined(BY_proc)

void write_code(void *code, const void *bytes, size_t size)
{
    int memory = open("/proc/self/mem", O_RDWR);
    require(pwrite(memory, bytes, size, (off_t)code) == (ssize_t)size, "cannot write to memory");
    close(memory);
}

#elif defined(BY_mmap)

/* As when text is moved to hugetlbfs. */
void write_code(void *code, const void *bytes, size_t size)
{
    char *page = PAGE_OF(code);
    int copy = memfd_create("text", 0);
    require(write(copy, page, PAGE_SIZE) > 0 &&
                pwrite(copy, bytes, size, (char *)code - page) > 0 &&
                mmap(page, PAGE_SIZE, RUNNABLE, MAP_PRIVATE | MAP_FIXED, copy, 0) == page,
            "cannot replace a page");
    close(copy);
}

#elif defined(BY_mremap)

/* As when text is moved to transparent huge pages. */
void write_code(void *code, const void *bytes, size_t size)
{
    char *page = PAGE_OF(code);
    char *copy = mmap(NULL, PAGE_SIZE, RUNNABLE | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    memcpy(copy, page, PAGE_SIZE);
    memcpy(copy + ((char *)code - page), bytes, size);
    require(mremap(copy, PAGE_SIZE, PAGE_SIZE, MREMAP_MAYMOVE | MREMAP_FIXED, page) == page,
            "cannot replace a page");
}

#else

static NOINLINE long protect(void *page, long rights)
{
#if defined(BY_syscall)
    return syscall(SYS_mprotect, page, PAGE_SIZE, rights);
#elif defined(BY_instruction)
    long result = SYS_mprotect;
    __asm__ volatile("syscall"
                     : "+a"(result)
                     : "D"(page), "S"(PAGE_SIZE), "d"(rights)
                     : "rcx", "r11", "memory");
    return result;
#elif defined(BY_variable)
    static volatile int wanted;
    wanted = (int)rights;
    return mprotect(page, PAGE_SIZE, wanted);
#else
    return mprotect(page, PAGE_SIZE, (int)rights);
#endif
}

void write_code(void *code, const void *bytes, size_t size)
{
    require(protect(PAGE_OF(code), RUNNABLE | PROT_WRITE) == 0, "cannot make code writable");
    memcpy(code, bytes, size);
    require(protect(PAGE_OF(code), RUNNABLE) == 0, "cannot make code read-only");
}

#endif
