/* Which host a rolling maintenance takes next, and whether it may take one now. */
#pragma once

#include "control/state/state.h"

/* A new array of the hosts of the maintenance, in the order in which they are taken. */
GPtrArray *maintenance_list_hosts(const Controller *controller);

/* Fails if the host cannot be part of a maintenance. */
bool maintenance_check_host(const Controller *controller, const InventoryHost *host,
                            GError **error);

/*
 * Takes a pending host, or notes why it takes none. `further` means that others are in hand. Fails
 * once it has had none in hand, and could take none, for the maintenance's time-out.
 */
bool maintenance_take_next(Controller *controller, bool further, GError **error);
