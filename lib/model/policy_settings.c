#include "model/policy_settings.h"

#include "base/units.h"

PolicySettings policy_settings_defaults(void)
{
    return (PolicySettings){
        .auction = {.period_ms = 2 * MINUTE_MS, .beta = 1, .mu_min = 1.05, .mu_max = 1.5},
        .queueing = {.max_wait_ms = 5 * MINUTE_MS},
        .pf = {.period_ms = 5 * MINUTE_MS, .departures = 5},
        .automatic = {.overload_risk = 0.015, .aggressiveness = 3, .forecast = true},
    };
}
