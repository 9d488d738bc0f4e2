/* `undrain --restore`: moves the VMs that a host had when it was drained back to it. */
#pragma once

#include "control/state/state.h"

/* Notes which VMs the host has. Call when its drain begins. */
void drain_return_note_vms(InventoryHost *host);

/* Fails if no VM could return to those InventoryHosts just now. Call before they are undrained. */
bool drain_return_check(const Controller *controller, const GPtrArray *hosts, GError **error);

/*
 * Queues a batch for each VM that can return, and records a dropped one, with the reason, for each
 * that cannot. Returns whether there is any, and sets the effects' id to that of the first.
 */
bool drain_return_vms(Controller *controller, const GPtrArray *hosts);
