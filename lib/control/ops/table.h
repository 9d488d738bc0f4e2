/* The driver of each kind of operation. */
#pragma once

#include "control/queue/driver.h"

extern const OperationDriver *const operation_drivers[ACTION_COUNT];
