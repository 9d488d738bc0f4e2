/*
 * Validates a request's parameters against its route's table before the handler runs. A handler
 * therefore finds each one absent or of the stated type, whether it came in the URL or the body.
 */
#pragma once

#include "base/error.h"

#include <jansson.h>

typedef enum {
    PARAM_TEXT,
    PARAM_TEXTS, /* a list of strings; one string counts as a list of one */
    PARAM_FLAG,
    PARAM_NUMBER, /* an integer of at least 1 */
    PARAM_FIGURE, /* any number; the handler finds it as text, and checks it */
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

/* Reads an ISO 8601 time, or a duration before now. An absent key leaves `wall_ms` unchanged. */
bool params_time(const json_t *params, const char *key, int64_t *wall_ms, GError **error);
