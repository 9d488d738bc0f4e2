#include "control/interface/status.h"

const char *const power_state_names[] = {"on", "stopping", "off", "waking", NULL};
const char *const request_state_names[] = {"waiting", "starting",  "started",
                                           "failed",  "cancelled", NULL};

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
