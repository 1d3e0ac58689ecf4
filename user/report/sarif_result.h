/* One race as a SARIF result, and the rules that results refer to. */
#pragma once

#include <jansson.h>

#include "model/digest.h"
#include "report/sarif_uri.h"

json_t *sarif_rules(void);
json_t *sarif_result(const struct digest *digest, const struct finding *finding,
                     const struct source_root *root);
