/*
 * One ELF file: its code, its functions, and the names and lines of an address.
 *
 * Addresses here are those that the file was linked at. The file belongs to the target's owner, so
 * nothing in it is trusted. Names and pointers that an image hands out live as long as it does.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/error.h"
#include "model/race.h"
#include "symbols/dwarf/debug_search.h"
#include "symbols/elf/segment.h"
#include "symbols/function.h"

struct image;
struct debug_info;
struct elf_file;

/* Takes `fd`, also when it fails. `path` names the file in frames and errors. */
struct error *image_open(int fd, const char *path, struct image **opened);
/* An image without code, made from a debug file alone. NULL if none is found. */
struct image *image_open_by_build_id(const char *build_id, const struct debug_search *search);
/* Gives such an image some of its code, in place of any that it had. The bytes are borrowed. */
void image_lend_code(struct image *image, const struct segment *pieces, size_t count);
/* Returns `image`, which must then be closed once more. */
struct image *image_share(struct image *image);
void image_close(struct image *image);

/* Nothing is searched until a name or a line is needed. What `search` points to must last. */
void image_set_debug_search(struct image *image, const struct debug_search *search);

const struct elf_file *image_file(const struct image *image);
/* The file with the fullest symbol table: the image's own, or its debug file. */
const struct elf_file *image_symbol_file(struct image *image);
/* NULL if neither the file nor a debug file has usable DWARF. */
struct debug_info *image_debug_info(struct image *image);

int image_fd(const struct image *image);
const char *image_path(const struct image *image);     /* interned */
const char *image_build_id(const struct image *image); /* interned; NULL if it has none */
const char *image_soname(const struct image *image);   /* NULL if it has none */

bool image_offset_of(const struct image *image, uint64_t address, uint64_t *file_offset);
/* What to add to the file's addresses, given one executable mapping of it. */
bool image_load_bias(const struct image *image, uint64_t start, uint64_t file_offset,
                     uint64_t *bias);
/* Whether the address is in the loaded image, with its .bss. */
bool image_occupies(const struct image *image, uint64_t address);
/* NULL unless all `size` bytes are in the file. */
const uint8_t *image_bytes(const struct image *image, uint64_t address, size_t size);

uint64_t image_entry_point(const struct image *image);
/* Loaded segment number `index`, or NULL if there are fewer. */
const struct segment *image_segment(const struct image *image, size_t index);
/* Those of .rodata, or NULL. */
const char *image_constants(const struct image *image, size_t *size);

/* Sorted by address, without overlaps, inside executable segments, and without PLT stubs. */
const struct function *image_functions(const struct image *image, size_t *count);
const struct function *image_function_at(const struct image *image, uint64_t address);
const struct function *image_function_named(const struct image *image, const char *name);

/* The function that a call to the PLT stub at `address` reaches, or NULL. */
const char *image_import_at(const struct image *image, uint64_t address);
/* The same for a call straight through the GOT, as rustc and -fno-plt make. */
const char *image_import_in_slot(const struct image *image, uint64_t slot);
bool image_imports(const struct image *image, const char *name);
/* The other way round: the stub, and the slot that code may use directly. 0 if there is none. */
uint64_t image_stub_of_import(const struct image *image, const char *name);
uint64_t image_slot_of_import(const struct image *image, const char *name);
/*
 * The slot of the GOT for one of the file's own functions, which rustc also calls that way; or 0.
 */
uint64_t image_slot_of_function(const struct image *image, uint64_t start);

struct variable {
    const char *name;
    uint64_t address;
    uint64_t size;
    bool is_local;
};

/* The data objects in the symbol tables, in order of address, without thread-local ones. */
const struct variable *image_variables(struct image *image, size_t *count);
const struct variable *image_variable_at(struct image *image, uint64_t address);

/* Whether the range meets a restartable sequence that the file declares in `__rseq_cs`. */
bool image_has_rseq_in(const struct image *image, uint64_t address, size_t size);
/* Whether the code may hash itself in memory, as FIPS modules do. */
bool image_checks_itself(const struct image *image);

/*
 * Appends the frames of the instruction at `address`, innermost inlined one first, and at least
 * one. For a caller's frame pass the return address and `is_return`. Leaves `frame.address` 0.
 */
void image_symbolize(struct image *image, uint64_t address, bool is_return, frame_vec *frames);

/* The source file that a function starts in, or NULL. */
const char *image_function_file(struct image *image, const struct function *function);

/* NULL unless the file holds Go code. */
struct go_image *image_go(const struct image *image);
