/* What the policy is told of a store or a load, before anything is learned of it. */
#pragma once

#include "program/store.h"

struct site site_of_store(const struct store *store, const struct sampler_options *options);
/* The same, with a copy of the store in the same allocation. */
struct site *site_create(const struct store *store, const struct sampler_options *options);
/* For a probe that only tells who comes, and so is wanted whatever the options. */
struct site site_of_call(const struct store *call);
