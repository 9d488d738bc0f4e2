/* Reads a request's body, which is untrusted. Any thread may call this. */
#pragma once

#include "base/error.h"

#include <jansson.h>

/* Jansson takes some 200 bytes for the smallest value, so a limit on bytes is not enough. */
#define BODY_MAX_VALUES 100000

/* Adds the members of the JSON object in `body` to `params`. */
bool body_read(const GString *body, json_t *params, GError **error);
