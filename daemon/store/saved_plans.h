/*
 * Saves the snapshots of plans that were acted on, as the cluster files plans/ID.yaml in the state
 * directory. Calls block. Any thread may read, and one at a time may write.
 */
#pragma once

#include "base/error.h"

#include <stdint.h>

#define SAVED_PLANS_MAX_BYTES (INT64_C(256) << 20)

/* Also removes the oldest other plans, until `max_count` and `max_bytes` are met. */
bool saved_plans_write(const char *state_dir, int64_t plan_id, const char *text, int max_count,
                       int64_t max_bytes, GError **error);

char *saved_plans_read(const char *state_dir, int64_t plan_id, GError **error);
