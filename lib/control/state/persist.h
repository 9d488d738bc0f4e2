/* Makes the records of what must survive a restart. restore.c reads them back. */
#pragma once

#include "control/state/state.h"

/* False for a standby, and for a controller that stores nothing. */
bool persist_is_enabled(const Controller *controller);

/* The next id for an operation or a request. No id is used twice, even across restarts. */
int64_t persist_next_id(Controller *controller);

/* These mark something as changed. At the end of a step, persist_flush() makes its record. */
void persist_mark_host(Controller *controller, InventoryHost *host);
void persist_mark_vm(Controller *controller, InventoryVm *vm);
void persist_flush(Controller *controller);

/* Marks the list of VMs on a host as changed; see inventory/last_seen.h. */
void persist_mark_host_vms(Controller *controller, InventoryHost *host);

void persist_save_request(Controller *controller, const StartRequest *request);
void persist_save_forecast(Controller *controller, InventoryVm *vm);
void persist_forget_request(Controller *controller, const StartRequest *request);
void persist_forget_vm(Controller *controller, const InventoryVm *vm);

/* New keys; see schema.h. */
char *persist_key(const char *kind, const char *name);
char *persist_numbered_key(const char *kind, int64_t id);

/* Add a record, or delete it if `dictionary` is NULL. Both take over `key` and `dictionary`. */
void persist_put(Controller *controller, char *key, GVariantBuilder *dictionary);
void persist_put_local(Controller *controller, char *key, GVariantBuilder *dictionary);
