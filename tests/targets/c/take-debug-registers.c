/* take-debug-registers PID: keeps all four watchpoints of each of its threads busy until SIGTERM.
 */
#include <dirent.h>
#include <linux/hw_breakpoint.h>
#include <linux/perf_event.h>
#include <sys/syscall.h>

#include "target.h"

#define DEBUG_REGISTERS 4
#define UNMAPPED_ADDRESS 0x1000

static void take_registers_of(pid_t thread)
{
    for (int i = 0; i < DEBUG_REGISTERS; i++) {
        struct perf_event_attr attr = {
            .type = PERF_TYPE_BREAKPOINT,
            .size = sizeof(attr),
            .bp_type = HW_BREAKPOINT_W,
            .bp_addr = UNMAPPED_ADDRESS + 8 * i,
            .bp_len = HW_BREAKPOINT_LEN_8,
            .exclude_kernel = 1,
        };
        if (syscall(SYS_perf_event_open, &attr, thread, -1, -1, 0) < 0)
            err(1, "cannot open watchpoint %d on thread %d", i, thread);
    }
}

int main(int argc, char **argv)
{
    if (argc != 2)
        errx(2, "usage: take-debug-registers PID");
    char path[64];
    snprintf(path, sizeof(path), "/proc/%s/task", argv[1]);
    DIR *threads = opendir(path);
    if (!threads)
        err(1, "%s", path);
    for (const struct dirent *entry; (entry = readdir(threads));) {
        pid_t thread = (pid_t)strtol(entry->d_name, NULL, 10);
        if (thread > 0)
            take_registers_of(thread);
    }
    closedir(threads);

    target_init();
    announce_ready();
    while (running())
        pause_about(50 * MILLISECOND);
    return 0;
}
