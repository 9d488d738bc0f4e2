#include "control/interface/disk_status.h"

const char *const copy_state_names[] = {"copying", "in_doubt", "partial", "stale", NULL};

void disk_status_free(DiskStatus *status)
{
    g_array_unref(status->pools);
    g_array_unref(status->copies);
    g_free(status);
}
