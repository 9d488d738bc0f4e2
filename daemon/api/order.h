/* Passes a call to the controller as an order, which the history records with its user. */
#pragma once

#include "daemon/api/call.h"

/*
 * Sends the event, and calls `reply` with the call as its data. If `reply` is NULL, it ends the
 * call with the usual reply. A route that is not marked as an order is not recorded.
 */
void call_order(Call *call, const Event *event, LoopReply reply);

/*
 * Records an order that was carried out without the controller. `error` is why it failed, and
 * `unchanged` why it had nothing to do; either may be NULL. It ends the call with the usual reply.
 */
void call_record_order(Call *call, const GError *error, const char *unchanged);

/* Adds `changed` to a reply, and `message` if there is an `unchanged`. Returns `answer`. */
json_t *order_add_changed(json_t *answer, const char *unchanged);

/* Fails if the `reason` of an order is too long, and drops one that is empty. */
bool order_check_reason(json_t *params, GError **error);

/* The name of a route's order in the history: power_on for /v1/power/on. */
char *order_kind(const Route *route);
