/*
 * A QEMU plugin that corrects one fault of its emulation, which 11.1 still has.
 *
 * When a single-stepped instruction hits a watchpoint, as a probed store may, a CPU raises one
 * debug exception for both. QEMU raises that one, and then a second before the handler's first
 * instruction. The second overwrites the first one's frame, and the guest's kernel dies. This drops
 * the second.
 */
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

/* Debian ships no qemu-plugin.h. QEMU refuses the plugin if this version is no longer served. */
const int qemu_plugin_version = 7;

#define DISCON_EXCEPTION 2

struct glib_array {
    void *data;
    unsigned length;
};

struct register_descriptor {
    void *handle;
    const char *name, *feature;
    bool is_read_only;
};

typedef void start_callback(unsigned cpu, void *context);
typedef void jump_callback(unsigned cpu, int kind, uint64_t from, uint64_t to, void *context);

int qemu_plugin_install(uint64_t id, const void *info, int argc, char **argv);
void qemu_plugin_register_vcpu_init_cb(uint64_t id, start_callback *, void *context);
void qemu_plugin_register_vcpu_discon_cb(uint64_t id, int kinds, jump_callback *, void *context);
struct glib_array *qemu_plugin_get_registers(void);
bool qemu_plugin_read_register(void *handle, struct glib_array *bytes);
bool qemu_plugin_read_memory_vaddr(uint64_t address, struct glib_array *bytes, size_t size);
struct glib_array *g_byte_array_new(void);
void g_byte_array_unref(struct glib_array *bytes);

/* The interface for plugins cannot cancel an exception, but QEMU exports these to its modules. */
extern _Thread_local void *current_cpu;
_Noreturn void cpu_loop_exit_noexc(void *cpu);

#define TRAP_FLAG 0x100
#define USER_CODE 0x33 /* Linux's selectors */
#define USER_DATA 0x2b

struct trap_frame {
    uint64_t ip, cs, flags, sp, ss;
};

static void *_Atomic stack_pointer;

static void find_stack_pointer(unsigned cpu, void *context)
{
    (void)cpu, (void)context;
    const struct glib_array *list = qemu_plugin_get_registers();
    const struct register_descriptor *registers = list->data;
    for (unsigned i = 0; i < list->length; i++)
        if (strcmp(registers[i].name, "rsp") == 0)
            stack_pointer = registers[i].handle;
}

/* Whether the stack has nothing on it but the frame of a step in user space. */
static bool has_just_stepped(void)
{
    struct glib_array *bytes = g_byte_array_new();
    struct trap_frame frame = {0};
    if (qemu_plugin_read_register(stack_pointer, bytes) &&
        qemu_plugin_read_memory_vaddr(*(uint64_t *)bytes->data, bytes, sizeof(frame)))
        memcpy(&frame, bytes->data, sizeof(frame));
    g_byte_array_unref(bytes);
    return frame.cs == USER_CODE && frame.ss == USER_DATA && frame.flags & TRAP_FLAG;
}

/* On x86 this is called before the exception is delivered. */
static void on_exception(unsigned cpu, int kind, uint64_t from, uint64_t to, void *context)
{
    (void)cpu, (void)kind, (void)to, (void)context;
    bool in_kernel = (int64_t)from < 0;
    if (in_kernel && has_just_stepped())
        cpu_loop_exit_noexc(current_cpu);
}

int qemu_plugin_install(uint64_t id, const void *info, int argc, char **argv)
{
    (void)info, (void)argc, (void)argv;
    qemu_plugin_register_vcpu_init_cb(id, find_stack_pointer, NULL);
    qemu_plugin_register_vcpu_discon_cb(id, DISCON_EXCEPTION, on_exception, NULL);
    return 0;
}
