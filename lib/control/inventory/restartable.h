/* Says whether a VM may be restarted, and if not, why. A text about a VM follows its name. */
#pragma once

#include "control/state/state.h"

/* What would keep an active VM down if its owner were fenced; borrowed, or NULL. */
const char *restartable_obstacle(const InventoryVm *vm, const InventoryHost *owner);

/*
 * Why a lost VM must not be started on another host now, as a new clause; or NULL. `transient` says
 * that the reason is likely to pass by itself.
 */
char *restartable_why_wait(const Controller *controller, const InventoryVm *vm, bool *transient);

/* The same for a VM that is not lost yet, as if its owner had just been fenced. */
char *restartable_why_not(const Controller *controller, const InventoryVm *vm, bool unguarded);

/* Why a stopped VM's owner must not be let to start it now, as a new clause; or NULL. */
char *restartable_why_keep_stopped(const Controller *controller, const InventoryVm *vm);

/* A new clause that names an active VM with one of its writable disks, or NULL. Reads every VM. */
char *restartable_find_writer(const Controller *controller, const InventoryVm *vm);

/* Whether the hook would refuse this definition at its host's next boot. */
bool restartable_is_guarded(const InventoryVm *vm, const Observation *observation);
