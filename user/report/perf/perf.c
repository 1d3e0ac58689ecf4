/*
 * A perf.data holds only addresses, which perf names from the binaries. That fails for stripped Go,
 * whose table perf cannot read, and for a binary in a container or on another host. So a folder for
 * `perf --symfs` goes beside the output, with a small ELF file in place of each binary: its build
 * id, the recorded names and lines, and the code of those functions if the binary is at hand.
 */
#include <ctype.h>

#include "base/escape.h"
#include "base/util.h"
#include "report/formats.h"
#include "report/perf/perf_data.h"
#include "report/perf/perf_folder.h"
#include "report/perf/perf_installed.h"
#include "report/perf/perf_paths.h"

#define FOLDER_SUFFIX ".symfs"

static byte_vec parse_hex(const char *hex)
{
    byte_vec bytes = {0};
    for (; hex && isxdigit((uint8_t)hex[0]) && isxdigit((uint8_t)hex[1]); hex += 2)
        vec_push(&bytes, strtoul((char[]){hex[0], hex[1], '\0'}, NULL, 16));
    return bytes;
}

static perf_module_vec modules_of(const struct profile *profile)
{
    perf_module_vec modules = {0};
    vec_for_each (binary, &profile->binaries)
        vec_push(&modules, (struct perf_module){
                               .binary = binary,
                               .build_id = parse_hex(binary->build_id),
                               .shift = binary->shift,
                           });
    perf_choose_paths(&modules);
    vec_for_each (module, &modules)
        if (module->path)
            perf_read_installed(module);
    return modules;
}

static void free_modules(perf_module_vec *modules)
{
    vec_for_each (module, modules) {
        vec_for_each (code, &module->code)
            vec_free(code);
        vec_free(&module->code);
        vec_free(&module->build_id);
        free(module->path);
    }
    vec_free(modules);
}

static char *shell_word(const char *text)
{
    byte_vec word = {0};
    for (; *text; text++) {
        if (isascii(*text) && !isalnum(*text) && !strchr("/._+-", *text))
            vec_push(&word, '\\');
        vec_push(&word, *text);
    }
    vec_push(&word, '\0');
    return (char *)word.items;
}

static bool has_folder(const struct format_options *options)
{
    return options->output_path && strcmp(options->output_path, "/dev/null") != 0;
}

static void print_command(const char *output)
{
    AUTO_FREE char *word = shell_word(output);
    escape_print_line(stderr, "racewatch: open it with: perf report -i %s --symfs %s" FOLDER_SUFFIX,
                      word, word);
}

struct error *perf_write(FILE *out, const struct digest *digest,
                         const struct format_options *options)
{
    struct profile profile = profile_of(digest);
    perf_module_vec modules = modules_of(&profile);
    perf_data_write(out, &profile, &modules, has_folder(options));
    if (!options->output_path)
        fputs("racewatch: perf will name only what it finds on this machine; with -o FILE, the "
              "recorded names go beside the file\n",
              stderr);
    free_modules(&modules);
    profile_free(&profile);
    return NULL;
}

struct error *perf_write_beside(const struct digest *digest, const struct format_options *options)
{
    if (!has_folder(options))
        return NULL;
    struct profile profile = profile_of(digest);
    perf_module_vec modules = modules_of(&profile);
    AUTO_FREE char *folder = xasprintf("%s" FOLDER_SUFFIX, options->output_path);
    struct error *error = perf_folder_write(folder, &profile, &modules);
    if (!error)
        print_command(options->output_path);
    free_modules(&modules);
    profile_free(&profile);
    return error;
}
