/* Evening out load, the trade that is worth most first. */
#pragma once

#include "policies/auto/outlook.h"

void evening_run(Ledger *ledger);
