/*
 * text-diff PID: prints "ADDRESS SYMBOL+OFFSET FILE_BYTE MEMORY_BYTE" for each byte of the
 * process's executable file mappings that differs from the file. Exits 0 if none does, 1 if any
 * does, and 2 if it could not compare. It shares no code with racewatch, whose work it checks.
 */
#include <elfutils/libdwfl.h>
#include <err.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define PAGE 4096
#define TROUBLE 2

struct mapping {
    uint64_t start, end, offset;
};

static int open_in_proc(pid_t pid, const char *name)
{
    char path[128];
    snprintf(path, sizeof(path), "/proc/%d/%s", pid, name);
    int fd = open(path, O_RDONLY);
    if (fd < 0)
        err(TROUBLE, "%s", path);
    return fd;
}

/* A line of maps is "START-END PERMISSIONS OFFSET DEVICE INODE PATH". */
static bool parse_file_text(char *line, struct mapping *mapping)
{
    char *rest;
    mapping->start = strtoull(line, &rest, 16);
    mapping->end = strtoull(rest + 1, &rest, 16);
    bool executable = rest[3] == 'x';
    mapping->offset = strtoull(rest + 5, &rest, 16);
    return executable && strchr(rest, '/');
}

static Dwfl *open_symbols(pid_t pid)
{
    static const Dwfl_Callbacks callbacks = {
        .find_elf = dwfl_linux_proc_find_elf,
        .find_debuginfo = dwfl_build_id_find_debuginfo,
    };
    unsetenv("DEBUGINFOD_URLS");
    Dwfl *symbols = dwfl_begin(&callbacks);
    if (!symbols || dwfl_linux_proc_report(symbols, pid) || dwfl_report_end(symbols, NULL, NULL))
        errx(TROUBLE, "cannot list the modules of process %d", pid);
    return symbols;
}

static void print_difference(Dwfl *symbols, uint64_t address, int in_file, int in_memory)
{
    GElf_Off offset = 0;
    GElf_Sym symbol;
    Dwfl_Module *module = dwfl_addrmodule(symbols, address);
    const char *name = dwfl_module_addrinfo(module, address, &offset, &symbol, NULL, NULL, NULL);
    printf("%#" PRIx64 " %s+0x%" PRIx64 " %02x %02x\n", address, name ? name : "?",
           name ? offset : 0, in_file, in_memory);
}

static size_t compare_mapping(pid_t pid, const struct mapping *mapping, Dwfl *symbols)
{
    char name[64];
    snprintf(name, sizeof(name), "map_files/%" PRIx64 "-%" PRIx64, mapping->start, mapping->end);
    int file = open_in_proc(pid, name), memory = open_in_proc(pid, "mem");
    size_t differences = 0;
    for (uint64_t page = mapping->start; page < mapping->end; page += PAGE) {
        unsigned char in_file[PAGE], in_memory[PAGE];
        ssize_t size = pread(file, in_file, PAGE, (off_t)(mapping->offset + page - mapping->start));
        if (size < 0 || pread(memory, in_memory, size, (off_t)page) != size)
            err(TROUBLE, "cannot read the page at %#" PRIx64, page);
        for (ssize_t i = 0; i < size; i++) {
            if (in_file[i] == in_memory[i])
                continue;
            print_difference(symbols, page + i, in_file[i], in_memory[i]);
            differences++;
        }
    }
    close(file);
    close(memory);
    return differences;
}

int main(int argc, char **argv)
{
    if (argc != 2)
        errx(TROUBLE, "usage: text-diff PID");
    pid_t pid = (pid_t)strtol(argv[1], NULL, 10);
    FILE *maps = fdopen(open_in_proc(pid, "maps"), "r");
    Dwfl *symbols = open_symbols(pid);

    size_t mappings = 0, differences = 0;
    char line[2 * PAGE];
    while (fgets(line, sizeof(line), maps)) {
        struct mapping mapping;
        if (parse_file_text(line, &mapping)) {
            differences += compare_mapping(pid, &mapping, symbols);
            mappings++;
        }
    }
    dwfl_end(symbols);
    fclose(maps);
    if (mappings == 0)
        errx(TROUBLE, "process %d maps no code: it may have exited", pid);
    return differences > 0;
}
