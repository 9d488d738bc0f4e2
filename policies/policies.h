/* The table of policies. */
#pragma once

#include "planner/planner.h"

/* NULL and ERROR_NOT_FOUND, with the nearest name and the whole list, if there is no such policy.
 */
const Policy *policies_find(const char *name, GError **error);

/* NULL-terminated; free the array alone, with g_free(). */
const char **policies_names(void);
