/* placerctl drain --wait: polls a drain until it is done or blocked. */
#pragma once

#include "cli/watch.h"

/*
 * Waits for the drain that was requested with `params` at the daemon's time `since`. Sets `error`
 * unless the hosts are empty. Returns the last answer of /v1/drain/check, if any, even on failure.
 */
json_t *drain_wait(Watch *watch, json_t *params, const char *since, GError **error);

/* The same in steps, for a caller that has other things to do. It borrows `since`. */
typedef struct DrainWait DrainWait;

DrainWait *drain_wait_new(Watch *watch, json_t *params, const char *since);
void drain_wait_free(DrainWait *drain);

/* Returns whether to poll again. If not, the drain is done, or `error` is set: ERROR_REFUSED if it
 * is blocked. */
bool drain_wait_poll(DrainWait *drain, GError **error);

/* The last answer of /v1/drain/check, or NULL. */
const json_t *drain_wait_check(const DrainWait *drain);
