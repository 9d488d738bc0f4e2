/* Reading back the records that durable.h made. */
#pragma once

#include "control/state/state.h"

/*
 * Replaces the durable state, and keeps what agents have reported. Makes no record and no command:
 * what was left open is taken up on the next tick. Reads all that it can, even when it fails.
 */
bool restore_records(Controller *controller, const GArray *records, GError **error);
