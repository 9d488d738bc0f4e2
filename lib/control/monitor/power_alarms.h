/* The alarms about hosts that are being powered off or on. Each is logged when it is raised. */
#pragma once

#include "control/state/state.h"

/* Call for a report from a host that is shutting down, which will kill any active VM on it. */
void power_alarms_note_vms(Controller *controller, InventoryHost *host);

/* Compares what the power driver reads with what the host itself shows. */
void power_alarms_note_probe(Controller *controller, InventoryHost *host, const Event *event);

/* Call when an operation has timed out, once the host is in its new state. */
void power_alarms_note_timeout(Controller *controller, InventoryHost *host, const char *failure,
                               const char *advice);

/* Call for a report from a host that is in service. */
void power_alarms_note_report(Controller *controller, InventoryHost *host);

/* Appends a new string for each of the host's current alarms. */
void power_alarms_list(const Controller *controller, const InventoryHost *host, int64_t now_ms,
                       GPtrArray *alarms);
