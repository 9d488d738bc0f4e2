/* Making records of what must survive a restart. restore.h reads them back. */
#pragma once

#include "control/state/state.h"

int64_t durable_next_id(Controller *controller);

/* A record is made at the end of the step, however often it is marked. */
void durable_mark_node(Controller *controller, InventoryHost *node);
void durable_mark_guest(Controller *controller, InventoryVm *guest);
void durable_flush(Controller *controller);

/* Also adds to the history. The record of a task that has ended is deleted. */
void durable_save_task(Controller *controller, const Operation *task);

void durable_save_ticket(Controller *controller, const StartRequest *ticket);
void durable_save_forecast(Controller *controller, InventoryVm *guest);
void durable_forget_ticket(Controller *controller, const StartRequest *ticket);
void durable_forget_guest(Controller *controller, const InventoryVm *guest);

char *durable_key(const char *kind, const char *name);

/* A record that is not shared with a standby. Takes over `key` and `dictionary`; NULL deletes. */
void durable_put_local(Controller *controller, char *key, GVariantBuilder *dictionary);
