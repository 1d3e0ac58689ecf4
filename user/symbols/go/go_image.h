/* What a Go binary says of itself, stripped or not. Addresses are link-time ones. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "model/race.h"
#include "symbols/function.h"
#include "symbols/go/go_reflect.h"

struct go_image;

/* NULL if there is no sound pclntab of Go 1.16 or later. */
struct go_image *go_image_open(const struct go_source *source);
void go_image_close(struct go_image *go);

/* The oldest release that writes this format of pclntab: 16, 18 or 20. */
int go_image_format(const struct go_image *go);

/* Empty unless Go 1.20 or later built it with -cover. */
void go_image_coverage_counters(const struct go_image *go, uint64_t *start, uint64_t *end);

/*
 * In order of address. `size` leaves out the padding. False for an entry that is damaged or is not
 * Go's: a marker symbol, or C code that the Go linker placed. `name` points into the file, and
 * may spell out the type arguments that frames give as "[...]".
 */
size_t go_image_function_count(const struct go_image *go);
bool go_image_function(const struct go_image *go, size_t index, struct function *function);

/*
 * Appends the frames at `address`, innermost first, with function, file, line and `inlined`.
 * Wrappers that were inlined are left out, as in Go's tracebacks; the last frame is always the
 * function that holds the address, wrapper or not. False if the address is not in Go code.
 */
bool go_image_symbolize(const struct go_image *go, uint64_t address, frame_vec *frames);

/*
 * How far the stack pointer at `address` lies below the return address. False in assembly that
 * switches or realigns the stack, such as runtime.systemstack, where the tables cannot tell.
 */
bool go_image_frame_size(const struct go_image *go, uint64_t address, uint32_t *size);

bool go_image_layout(const struct go_image *go, struct go_layout *layout);
