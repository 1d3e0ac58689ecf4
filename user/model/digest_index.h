/* For digest.c. */
#pragma once

#include "model/digest.h"

/* Call for a finding that is new, or has new keys. */
void digest_index(struct digest *digest, const struct finding *finding);
