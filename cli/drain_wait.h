/* placerctl drain --wait: polls a drain until it is done or blocked. */
#pragma once

#include "cli/watch.h"

/*
 * Waits for the drain that was requested with `params` at the daemon's time `since`. Sets `error`
 * unless the hosts are empty. Returns the last answer of /v1/drain/check, if any, even on failure.
 */
json_t *drain_wait(Watch *watch, json_t *params, const char *since, GError **error);
