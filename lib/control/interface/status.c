#include "control/interface/status.h"

const char *power_state_name(PowerState state)
{
    static const char *const names[POWER_STATE_COUNT] = {"on", "stopping", "off", "waking"};

    return names[state];
}

const char *request_state_name(RequestState state)
{
    static const char *const names[] = {"waiting", "starting", "started", "failed", "cancelled"};

    return names[state];
}

bool host_status_has_load(const HostStatus *entry)
{
    return entry->state != HOST_UNKNOWN && entry->state != HOST_OFF;
}

bool host_status_is_overloaded(const HostStatus *entry)
{
    bool above = false;

    for (Resource resource = 0; resource < RESOURCE_COUNT; resource++)
        above |= entry->load.of[resource] > entry->thresholds.of[resource].high;
    return above && !entry->warming && host_status_has_load(entry);
}

void status_free(Status *status)
{
    g_ptr_array_unref(status->alarms);
    g_array_unref(status->hosts);
    g_free(status);
}
