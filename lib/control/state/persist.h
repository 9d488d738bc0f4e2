/* Making records of what must survive a restart. restore.h reads them back. */
#pragma once

#include "control/state/state.h"

int64_t persist_next_id(Controller *controller);

/* A record is made at the end of the step, however often it is marked. */
void persist_mark_host(Controller *controller, InventoryHost *host);
void persist_mark_vm(Controller *controller, InventoryVm *vm);
void persist_flush(Controller *controller);

/* Marks the list of VMs on a host as changed; see inventory/last_seen.h. */
void persist_mark_host_vms(Controller *controller, InventoryHost *host);

/* Also adds to the history. The record of a task that has ended is deleted. */
void operation_save(Controller *controller, const Operation *op);

void persist_save_request(Controller *controller, const StartRequest *request);
void persist_save_forecast(Controller *controller, InventoryVm *vm);
void persist_forget_request(Controller *controller, const StartRequest *request);
void persist_forget_vm(Controller *controller, const InventoryVm *vm);

char *persist_key(const char *kind, const char *name);

/* A record that is not shared with a standby. Takes over `key` and `dictionary`; NULL deletes. */
void persist_put_local(Controller *controller, char *key, GVariantBuilder *dictionary);
