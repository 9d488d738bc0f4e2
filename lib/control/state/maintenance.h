/* What the controller keeps of the latest rolling maintenance; see control/maintenance.h. */
#pragma once

#include "control/interface/maintenance.h"

typedef struct {
    MaintenanceInfo info;
    int64_t session; /* names the one client that may run its commands */

    /* These are not stored. */
    int64_t heard_ms; /* when that client last asked */
    int64_t retry_ms; /* when to look for a further host again */
    int64_t
        blocked_ms; /* since when it has had no host in progress and could take none, or NEVER */
} Maintenance;

typedef struct {
    MaintainStage stage;
    int position;    /* in the order in which the hosts are taken */
    bool owns_drain; /* the operator has not drained it, so the drain ends with its turn */
    bool failed;
    char *detail;
    char *boot_id; /* when its command began */

    /* These are not stored. */
    int64_t since_ms;  /* when it began to wait for a report */
    int64_t empty_ms;  /* since when it has been seen empty, or NEVER */
    int64_t report_ms; /* of its latest report, when the client last asked */
} HostMaintenance;

/* Whether the host is part of the maintenance, and its turn has not ended. */
static inline bool maintenance_is_unfinished(const HostMaintenance *host)
{
    return host->stage != MAINTAIN_NONE && host->stage != MAINTAIN_DONE;
}

static inline bool maintenance_is_in_progress(const HostMaintenance *host)
{
    return host->stage > MAINTAIN_PENDING && host->stage < MAINTAIN_DONE;
}
