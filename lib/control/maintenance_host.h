/* One host's way through the stages of a rolling maintenance. */
#pragma once

#include "control/state/state.h"

/* Sets the stage, and forgets a failure and what the host waited for. */
void maintenance_host_enter(Controller *controller, InventoryHost *host, MaintainStage stage);

/* Drains a pending host, and powers it on if it is off. */
void maintenance_host_take(Controller *controller, InventoryHost *host);

/* Makes a host that is still being drained pending again, unless its command has ever begun. */
void maintenance_host_put_back(Controller *controller, InventoryHost *host);

/* Goes back to the checks before the command that failed or did not end. */
void maintenance_host_repeat(Controller *controller, InventoryHost *host);

/* `running` is whether the client has begun the command of the host's stage. */
void maintenance_host_advance(Controller *controller, InventoryHost *host, bool running);

/* The client's command has ended, or it has found the drain blocked. `failure` may be NULL. */
void maintenance_host_take_outcome(Controller *controller, InventoryHost *host,
                                   const char *failure);

/* Fails if a reboot of the host would start a VM that another host has too, or damage its data. */
bool maintenance_host_check_definitions(const Controller *controller, const InventoryHost *host,
                                        GError **error);
