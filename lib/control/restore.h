/* Reads back the records that state/persist.c made. */
#pragma once

#include "control/state/state.h"

/*
 * Replaces the stored state, and keeps what agents have reported. It makes no record and no
 * command: open operations go on at the next tick. It reads all that it can, even when it fails.
 */
bool restore_records(Controller *controller, const GArray *records, GError **error);
