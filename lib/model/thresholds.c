#include "model/thresholds.h"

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
