/* drain --wait. */
#pragma once

#include "cli/watch.h"

/*
 * Follows a drain that was ordered with `params` at the daemon's time `since`, to its end. Returns
 * the last answer of /v1/drain/check, if any, even with `error`, which is set unless the hosts are
 * empty.
 */
json_t *drain_wait(Watch *watch, json_t *params, const char *since, GError **error);
