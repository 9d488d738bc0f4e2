/* Judges a changed cluster in a ledger of its own. */
#pragma once

#include "planner/headroom/maximise.h"
#include "planner/ledger/ledger.h"

/* What it costs to make such a ledger, in the units of TrialResult.work. */
int64_t trial_ledger_work(const Ledger *ledger);

/* Whether the ledger has failover capacity for that many losses. The work includes making it. */
TrialResult trial_check_failover(Ledger *ledger, int losses);
