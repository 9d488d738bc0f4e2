/* Judges a changed cluster in a ledger of its own. */
#pragma once

#include "planner/headroom/maximise.h"
#include "planner/ledger/ledger.h"

/* What it costs to fill in a ledger, in the units of TrialResult.work. */
#define TRIAL_WORK 2000
#define TRIAL_WORK_PER_ITEM 30

/* Whether the ledger has failover capacity for that many losses. The work includes making it. */
TrialResult trial_check_failover(Ledger *ledger, int losses);
