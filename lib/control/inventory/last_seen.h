/*
 * Stores which VMs each host last reported, and when, so that a restart of placerd does not
 * forget those of a host that has fallen silent. Each daemon keeps these records for itself, since
 * a standby receives the reports too.
 */
#pragma once

#include "control/state/state.h"

/* Call after each report. The time is stored within a minute; see `report_times_due`. */
void last_seen_note_report(Controller *controller, InventoryHost *host);

/* Stores the VM lists that persist_mark_host_vms() has marked, and the report times if due. */
void last_seen_flush(Controller *controller);

/* These read the two kinds of record. What a host has reported to this process takes precedence. */
bool last_seen_restore_vms(Controller *controller, InventoryHost *host, GVariant *record,
                           GError **error);
void last_seen_restore_times(Controller *controller, GVariant *record);
