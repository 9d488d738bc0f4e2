#include "planner/headroom/trial.h"

#include "planner/ledger/failover.h"

TrialResult trial_check_failover(Ledger *ledger, int losses)
{
    Failover *failover = failover_of(ledger);
    int64_t before = failover_work(failover);
    bool holds = failover_holds(failover, losses);
    const Shortfall *shortfall = failover_shortfall(failover);

    return (TrialResult){
        .holds = holds,
        .certain = shortfall->kind != SHORTFALL_UNPROVED &&
                   !(shortfall->kind == SHORTFALL_PACKING && shortfall->stopped),
        .work = TRIAL_WORK + failover_work(failover) - before +
                (int64_t)TRIAL_WORK_PER_ITEM * (ledger->host_count + ledger->vm_count),
    };
}
