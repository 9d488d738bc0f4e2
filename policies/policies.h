/* Finds policies by name. */
#pragma once

#include "planner/planner.h"

/* Fails with ERROR_NOT_FOUND, suggesting the nearest name and listing all, for an unknown name. */
const Policy *policies_find(const char *name, GError **error);

/* Returns a NULL-terminated array. Free only the array, with g_free(). */
const char **policies_names(void);
