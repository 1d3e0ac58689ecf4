/* Judges an access by the text of the statement that the line table points to. */
#pragma once

#include "source/statement_query.h"

struct statement_finding statement_examine(const struct statement_query *query);
