/* The hosts on which a waiting VM could already be running unseen. */
#pragma once

#include "control/state/state.h"

/* One host of each kind, or NULL. */
typedef struct {
    const InventoryHost *silent; /* it could have started any guest */
    const InventoryHost
        *forgotten; /* it has reported before, but not even its old guests are known */
    const InventoryHost *stopping;
    const InventoryHost *slowest; /* of those that are heard, the one whose last report is oldest */
} Unreported;

Unreported unreported_find(const Controller *controller, int64_t now_ms);

/* A new clause on why starting a VM might make a second copy, or NULL. */
char *unreported_why_wait(const Unreported *unreported, const StartRequest *request);
