#include "probe/programs.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <bpf/bpf.h>
#include <bpf/libbpf.h>

#include "base/memory.h"
#include "probe/machine.h"
#include "probe/uprobe/uprobe_link.h"
#include "probe/uprobe/uprobe_method.h"
#ifdef __clang_analyzer__
/*
 * The analyser takes libbpf's function for one that frees nothing, and sees a leak in the skeleton.
 */
#define bpf_object__destroy_skeleton free
#endif
#include "racewatch.skel.h"

#define SITES_BYTES (sizeof(struct rw_site) * RW_BATCHES * RW_BATCH_SITES)
#define DOORBELL_BYTES 4096

_Static_assert(sizeof(struct rw_site) % 8 == 0, "a BPF array pads its elements to 8 bytes");

__attribute__((format(printf, 2, 0))) static int print_if_asked(enum libbpf_print_level level,
                                                                const char *format, va_list args)
{
    return level != LIBBPF_DEBUG && getenv("RACEWATCH_BPF_LOG") ? vfprintf(stderr, format, args)
                                                                : 0;
}

static struct error *load_skeleton(struct programs *programs, unsigned slots)
{
    TRY(uprobe_method_check());
    libbpf_set_print(print_if_asked);
    programs->skeleton = racewatch_bpf__open();
    if (!programs->skeleton)
        return error_from_errno("cannot open the BPF programs");
    if (uprobe_method() == UPROBES_MULTI)
        bpf_program__set_expected_attach_type(programs->skeleton->progs.on_store,
                                              UPROBE_LINK_ATTACH_TYPE);
    else if (uprobe_method() == UPROBES_NONE)
        bpf_program__set_autoload(programs->skeleton->progs.on_store, false);
    bpf_program__set_autoload(programs->skeleton->progs.on_slot_1, slots > 1);
    bpf_program__set_autoload(programs->skeleton->progs.on_slot_2, slots > 2);

    int failure = -racewatch_bpf__load(programs->skeleton);
    if (!failure)
        return NULL;
    TRY(machine_check_lockdown());
    return error_new("the kernel refused the BPF programs (%s); racewatch needs Linux 5.17 or "
                     "later, and RACEWATCH_BPF_LOG=1 shows the kernel's reasons",
                     strerror(failure));
}

static struct error *create_doorbells(struct programs *programs)
{
    int table = bpf_map__fd(programs->skeleton->maps.doorbells);
    for (__u32 number = 0; number < RW_SLOTS * 2; number++) {
        int *fd = &programs->doorbells[number / 2][number % 2];
        *fd = bpf_map_create(BPF_MAP_TYPE_RINGBUF, "doorbell", 0, 0, DOORBELL_BYTES, NULL);
        if (*fd < 0 || bpf_map_update_elem(table, &number, fd, BPF_ANY) != 0)
            return error_from_errno("cannot create a BPF ring buffer");
    }
    return NULL;
}

static struct error *load(struct programs *programs, unsigned slots)
{
    TRY(load_skeleton(programs, slots));
    TRY(create_doorbells(programs));

    const struct racewatch_bpf *skeleton = programs->skeleton;
    void *sites = mmap(NULL, SITES_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED,
                       bpf_map__fd(skeleton->maps.sites), 0);
    if (sites == MAP_FAILED)
        return error_from_errno("cannot map the table of probes");
    programs->sites = sites;
    programs->shared = &skeleton->bss->shared;
    programs->on_store = bpf_program__fd(skeleton->progs.on_store);
    programs->on_timer = bpf_program__fd(skeleton->progs.on_timer);
    programs->on_slot[0] = bpf_program__fd(skeleton->progs.on_slot_0);
    programs->on_slot[1] = bpf_program__fd(skeleton->progs.on_slot_1);
    programs->on_slot[2] = bpf_program__fd(skeleton->progs.on_slot_2);
    programs->site_numbers = bpf_map__fd(skeleton->maps.site_numbers);
    programs->go_methods = bpf_map__fd(skeleton->maps.go_methods);
    programs->events = bpf_map__fd(skeleton->maps.events);
    programs->alarms = bpf_map__fd(skeleton->maps.alarms);

    struct stat namespace;
    if (stat("/proc/self/ns/pid", &namespace) != 0)
        return error_from_errno("cannot read /proc/self/ns/pid");
    programs->shared->pid_namespace = namespace.st_ino;
    return NULL;
}

struct error *programs_load(unsigned slots, struct programs **loaded)
{
    struct programs *programs = xcalloc(1, sizeof(*programs));
    memset(programs->doorbells, -1, sizeof(programs->doorbells));
    struct error *error = load(programs, slots);
    if (error)
        programs_unload(programs);
    else
        *loaded = programs;
    return error;
}

void programs_unload(struct programs *programs)
{
    if (!programs)
        return;
    for (int number = 0; number < RW_SLOTS * 2; number++)
        cleanup_close(&programs->doorbells[number / 2][number % 2]);
    if (programs->sites)
        munmap(programs->sites, SITES_BYTES);
    racewatch_bpf__destroy(programs->skeleton);
    free(programs);
}

void programs_add_go_method(const struct programs *programs, uint64_t address,
                            const struct rw_extent *written)
{
    bpf_map_update_elem(programs->go_methods, &address, written, BPF_ANY);
}

void programs_forget_go_methods(const struct programs *programs)
{
    for (uint64_t address; bpf_map_get_next_key(programs->go_methods, NULL, &address) == 0;)
        bpf_map_delete_elem(programs->go_methods, &address);
}

struct error *programs_check(const struct programs *programs)
{
    if (!SHARED_LOAD(programs->shared->stack_is_shared))
        return NULL;
    return error_new("this kernel runs uprobes' BPF programs on a stack that threads share, which "
                     "is not safe; racewatch has left, and can be run with --no-uprobes");
}
