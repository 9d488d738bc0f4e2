#include "model/resource.h"

bool resource_counts_on(Resource resource, const HostSpec *host)
{
    return !resources[resource].optional || resources[resource].capacity(host) > 0;
}

Thresholds thresholds_inherited(void)
{
    Thresholds thresholds;

    for (int r = 0; r < RESOURCE_COUNT; r++)
        thresholds.of[r] = (Threshold){NAN, NAN};
    return thresholds;
}

void thresholds_override(Thresholds *base, const Thresholds *own)
{
    for (int r = 0; r < RESOURCE_COUNT; r++) {
        if (!isnan(own->of[r].low))
            base->of[r].low = own->of[r].low;
        if (!isnan(own->of[r].high))
            base->of[r].high = own->of[r].high;
    }
}
