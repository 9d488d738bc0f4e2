/* Balances load across hosts, making the most valuable move first. */
#pragma once

#include "policies/auto/projection.h"

void balance_run(Ledger *ledger);
