#include "control/monitor/energy.h"

#include "control/inventory/host.h"

#define SAVE_ENERGY_MS (10 * MINUTE_MS)

double energy_host_watts(const InventoryHost *host, int64_t now_ms)
{
    if (host->power.state == POWER_OFF)
        return 0;
    if (host->power.state != POWER_ON)
        return host_watts(host->spec, 0);
    return host_is_reporting(host, now_ms) ? host_watts(host->spec, host->cpu_load) : 0;
}

void energy_meter(Controller *controller)
{
    Energy *energy = &controller->energy;
    int64_t now_ms = controller->now.ms;
    double elapsed_s = (double)(now_ms - energy->metered_ms) / SECOND_MS;

    energy->used_joules += energy->watts * elapsed_s;
    energy->saved_joules += energy->saved_watts * elapsed_s;
    energy->metered_ms = now_ms;
    energy->watts = 0;
    energy->saved_watts = 0;
    for (guint i = 0; i < controller->hosts->len; i++) {
        const InventoryHost *host = controller->hosts->pdata[i];

        energy->watts += energy_host_watts(host, now_ms);
        if (host->power.state == POWER_OFF && !host->recovery.fenced)
            energy->saved_watts += host_watts(host->spec, 0);
    }
    controller->unsaved |= now_ms >= energy->stored_ms + SAVE_ENERGY_MS;
}
