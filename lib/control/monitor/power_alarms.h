/* What needs a person while a host is powered off or on. Each alarm is logged when it is raised. */
#pragma once

#include "control/state/state.h"

/* For a report from a host that is shutting down: any active guest in it is about to be stopped. */
void power_alarms_note_vms(Controller *controller, InventoryHost *host);

/* Compares what the power driver reads with what the host itself shows. */
void power_alarms_note_probe(Controller *controller, InventoryHost *host, const Event *probe);

/* An operation has run out of time, and the host is in its new state. */
void power_alarms_note_timeout(Controller *controller, InventoryHost *host, const char *failure,
                               const char *advice);

/* For a report from a host that is in service. */
void power_alarms_note_report(Controller *controller, InventoryHost *host);

/* Adds the text of each alarm that stands for the host. */
void power_alarms_list(const Controller *controller, const InventoryHost *host, int64_t now_ms,
                       GPtrArray *alarms);
