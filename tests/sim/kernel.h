/* Plays the kernel's part: carries out the policy's orders on a model, and reports on them. */
#pragma once

#include "sim/target.h"

struct kernel;

struct kernel *kernel_create(struct target *target, struct module *program);
void kernel_destroy(struct kernel *kernel);

/* For struct executor. */
struct result kernel_execute(void *context, const struct order *order);
/* Lets the program run, and tells the policy what happened meanwhile. */
void kernel_run_until(struct kernel *kernel, struct policy *policy, int64_t until_ns);
bool kernel_is_clearing(const struct kernel *kernel);
/* Takes every probe out, and reports that. */
void kernel_withdraw(struct kernel *kernel, struct policy *policy);
