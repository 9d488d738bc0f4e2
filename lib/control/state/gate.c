#include "control/state/gate.h"

const char *controller_hold(const Controller *controller)
{
    for (Hold hold = 0; hold < HOLD_COUNT; hold++) {
        if (controller->holds[hold])
            return controller->holds[hold];
    }
    return controller->partition;
}
