/* Notices that a host has booted again, or is not off after all. A fence holds for one boot. */
#pragma once

#include "control/state/state.h"

/* Call with each report, before its VMs are taken. */
void boots_note_report(Controller *controller, InventoryHost *host);
