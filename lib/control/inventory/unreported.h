/* Finds the hosts on which a waiting VM could already be running without placerd knowing. */
#pragma once

#include "control/state/state.h"

/* One example of each kind of host, or NULL. */
typedef struct {
    const InventoryHost *silent;     /* it could have started any VM */
    const InventoryHost *unrecorded; /* silent, and its earlier VMs are unknown too */
    const InventoryHost *stopping;
    const InventoryHost *slowest; /* the reporting host whose last report is oldest */
} Unreported;

Unreported unreported_find(const Controller *controller, int64_t now_ms);

/* Returns a new clause on why starting the VM now might make a second copy, or NULL. */
char *unreported_why_wait(const Unreported *unreported, const StartRequest *request);
