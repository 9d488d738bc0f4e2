/* The load and the number of a host's VMs. Reading every VM for each status would be too slow. */
#pragma once

#include "control/state/state.h"

/*
 * Brings the host's `vm_sums` up to date. They stay `current` until one of its VMs changes, unless
 * one is moving, is seen on another host too, or may need an alarm.
 */
void vm_sums_update(InventoryHost *host, int64_t now_ms);
