/* Chooses one policy of a comparison, and says why. */
#pragma once

#include "codec/json.h"

/* Returns {"policy", "reasons": [sentence, ...]} for a comparison's `results`. */
json_t *recommendation_make(const json_t *results);
