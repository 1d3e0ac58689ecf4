/* Judges a recorded overlap again, where there are the debug files and the source that it lacked.
 */
#pragma once

#include "analysis/native_judge.h"
#include "analysis/verdict.h"

/* NULL unless a side lacks files. */
struct pending *rejudge_prepare(const struct native_access sides[2],
                                const struct evidence evidence[2]);

/*
 * For a race that is pending, with an image or NULL for each side. Unless the race is dropped, it
 * gets the verdict, and the names that go with it.
 */
struct judgement rejudge(struct race *race, struct image *const images[2], source_opener *open,
                         void *context);
