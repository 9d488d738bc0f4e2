/* Evening out load, the move that is worth most first. */
#pragma once

#include "policies/auto/projection.h"

void balance_run(Ledger *ledger);
