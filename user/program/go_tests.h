/* What is special about a binary that `go test` has built. */
#pragma once

#include "program/modules.h"

/* The function that calls each test, or NULL in any other binary. */
const struct function *go_tests_runner(const struct module *module);
/* The packages under test are that program's own code, as package main is another's. */
void go_tests_claim_packages(struct module *module);
