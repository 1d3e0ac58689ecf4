/*
 * Which of a Go program's packages are its own, and so are sampled ahead of its dependencies. In
 * most servers `main` only calls them.
 */
#pragma once

#include "program/modules.h"

/* The function that calls each test, or NULL in a binary that `go test` has not built. */
const struct function *go_test_runner(const struct module *module);
/* Gives CODE_CLASS_OWN to the packages under test, or else to those of the main module. */
void go_claim_own_packages(struct module *module);
