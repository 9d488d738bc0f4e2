#include "control/interface/maintenance.h"

const char *const maintenance_state_names[] = {"none", "running",   "interrupted", "failed",
                                               "done", "cancelled", NULL};

const char *const maintain_stage_names[] = {"none",      "pending", "draining", "exec",
                                            "reporting", "health",  "done",     NULL};

void maintenance_info_clear(MaintenanceInfo *info)
{
    g_free(info->user);
    g_free(info->reason);
    g_free(info->detail);
}
