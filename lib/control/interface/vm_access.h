/* For changes that the daemon makes to a VM by itself, without an operation. */
#pragma once

#include "control/interface/controller.h"

/* Both are borrowed until the controller's next step. */
typedef struct {
    const char *uuid;
    const char *host;
} VmAddress;

/* Finds a VM by name or UUID. Fails if the gate forbids an order, or unless the VM is settled. */
bool controller_access_vm(const Controller *controller, const char *name, Instant now,
                          VmAddress *address, GError **error);
