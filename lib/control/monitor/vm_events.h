/* Notices VMs that have arrived, left or been moved by others, and forgets those long gone. */
#pragma once

#include "control/state/state.h"

/* Call before each plan, on successive ticks until it returns true. */
bool vm_events_check(Controller *controller);
