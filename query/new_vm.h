/* The VM that `place` and `capacity` ask about. */
#pragma once

#include "query/query.h"

/*
 * Adds a waiting VM as `vcpus`, `memory`, `cpu_used`, `template`, `name` and `tag` describe it.
 * Returns its index, or NO_VM on error.
 */
int new_vm_add(Snapshot *snapshot, const json_t *params, GError **error);
