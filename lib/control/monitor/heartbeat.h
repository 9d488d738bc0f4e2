/* Each report is a heartbeat. A host that misses several in a row counts as silent. */
#pragma once

#include "control/state/state.h"

/*
 * Notes the hosts that have fallen silent, checks for a partition and meters energy. Sets
 * `next_heartbeat_check_ms` to the next time at which a host could fall silent.
 */
void heartbeat_check(Controller *controller);

/* Call before a report is taken. A report that arrives very late does not end a silence. */
void heartbeat_note_report(Controller *controller, InventoryHost *host, int64_t sampled_ms);

/* Whether some reporting host has yet to send a report taken at `since_ms` or later. */
bool heartbeat_awaits_reports(const Controller *controller, int64_t since_ms);

/* The operator says that the silent hosts are really down, so they suggest no partition. */
bool heartbeat_accept_silence(Controller *controller); /* False if there was none to accept. */
