/*
 * The parameters of a route. They are checked against its table before the handler runs, so a
 * handler finds each one absent or of the stated type, whether it came in a query or in a body.
 */
#pragma once

#include "base/error.h"

#include <jansson.h>

typedef enum {
    PARAM_TEXT,
    PARAM_TEXTS, /* a list of strings; one string counts as a list of one */
    PARAM_FLAG,
    PARAM_NUMBER, /* whole, and at least 1 */
} ParamType;

typedef struct {
    const char *name; /* NULL ends a table */
    ParamType type;
    bool required;
} Param;

/* Adds one pair of a query; a repeated key makes a list. Returns false if either is not UTF-8. */
bool params_add(json_t *params, const char *key, const char *value);

/* Converts the values to their types, in place. Fails on a key that is unknown or missing. */
bool params_check(json_t *params, const Param *table, GError **error);

/* Reads a time in ISO 8601, or how long ago. If the key is absent, `wall_ms` is left as it is. */
bool params_time(const json_t *params, const char *key, int64_t *wall_ms, GError **error);
