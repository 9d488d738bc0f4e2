/* Chooses one policy of a comparison, and says why. */
#pragma once

#include "codec/json.h"

/*
 * Returns {"policy", "reasons": [sentence, ...]} for a comparison's `results`. Among policies that
 * do about as well it takes the configured one, or else the first.
 */
json_t *recommendation_make(const json_t *results, const char *configured);
