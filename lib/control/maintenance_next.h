/* Which host a rolling maintenance takes next, and whether it may take one now. */
#pragma once

#include "control/state/state.h"

/* A new array of the hosts of the maintenance, in the order in which they are taken. */
GPtrArray *maintenance_list_hosts(const Controller *controller);

/* Fails if the host cannot be part of a maintenance. */
bool maintenance_check_host(const Controller *controller, const InventoryHost *host,
                            GError **error);

/*
 * Takes up to `wanted` pending hosts, of which there must be that many, and notes why it takes no
 * more. `further` means that others are in progress. Fails once none has been in progress, and
 * none could be taken, for the maintenance's time-out.
 */
bool maintenance_take_next(Controller *controller, int wanted, bool further, GError **error);
