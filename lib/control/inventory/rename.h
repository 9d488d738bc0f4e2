/*
 * Recognizes a renamed host. A host's state is stored under its name, with the UUID that it last
 * reported. If that name leaves the configuration and the machine appears under another, the new
 * name takes over the state. Only the leader does this.
 */
#pragma once

#include "control/state/state.h"

/* Call when the host has reported its facts. */
void rename_check_report(Controller *controller, InventoryHost *host);

/* A host that is off reports nothing, so it is recognized by the settings of its power driver. */
void rename_check_silent(Controller *controller, InventoryHost *host);

/* A new list of its earlier names, less any that another host has now; or NULL. */
GStrv rename_former_names(const Controller *controller, const InventoryHost *host);
