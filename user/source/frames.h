/* What the names of the functions that are inlined at an instruction say of it. */
#pragma once

#include "model/evidence.h"
#include "symbols/image.h"

struct frames_finding {
    enum atomicity atomicity;
    bool is_volatile;
};

struct frames_finding frames_examine(struct image *image, uint64_t address);
