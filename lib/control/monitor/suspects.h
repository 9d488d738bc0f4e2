/*
 * With `recovery.mode: auto`, watches the silent hosts that had VMs running. A host is suspect once
 * its libvirt, too, has not answered for `recovery.after`.
 */
#pragma once

#include "control/state/state.h"

void suspects_tick(Controller *controller);
void suspects_take_ping(Controller *controller, const Event *event);

/* Why a suspect host is not to be fenced now, as a new clause; or NULL. */
char *suspects_why_hold_back(const Controller *controller, const InventoryHost *host,
                             int64_t now_ms);

/* A new sentence on a suspect host that needs a person, or NULL. */
char *suspects_describe_alarm(const Controller *controller, const InventoryHost *host,
                              int64_t now_ms);
