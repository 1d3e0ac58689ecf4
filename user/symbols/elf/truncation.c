#include "symbols/elf/truncation.h"

#include <signal.h>
#include <stdint.h>
#include <sys/mman.h>
#include <sys/user.h>

#include "base/vec.h"

struct cover {
    const char *start, *end;
};

static VEC(struct cover) covers;

static void fill_with_zeros(int number, siginfo_t *fault, void *context)
{
    (void)context;
    char *page = (char *)fault->si_addr - (uintptr_t)fault->si_addr % PAGE_SIZE;
    vec_for_each (cover, &covers)
        if (fault->si_code == BUS_ADRERR && page >= cover->start && page < cover->end &&
            mmap(page, cover->end - page, PROT_READ, MAP_FIXED | MAP_PRIVATE | MAP_ANONYMOUS, -1,
                 0) != MAP_FAILED)
            return;
    signal(number, SIG_DFL);
    raise(number);
}

void truncation_cover(const void *mapping, size_t size)
{
    vec_push(&covers, (struct cover){mapping, (const char *)mapping + size});
    struct sigaction action = {.sa_sigaction = fill_with_zeros, .sa_flags = SA_SIGINFO};
    sigaction(SIGBUS, &action, NULL);
}

void truncation_uncover(const void *mapping)
{
    for (size_t i = covers.count; i-- > 0;)
        if (covers.items[i].start == mapping)
            vec_swap_remove(&covers, i);
}
