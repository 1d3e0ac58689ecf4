/*
 * In C++ and Rust an operator may be a call. If that was inlined and has no debug information of
 * its own, its code is listed under the operator, so only the types of the operands can tell.
 */
#pragma once

#include "source/scope.h"

/*
 * Whether the statement's operators are the language's own, and it makes no temporary object. It
 * may be cut off after its assignment operator.
 */
bool operands_are_builtin(const struct scope *scope, struct token_run statement, bool is_rust);
