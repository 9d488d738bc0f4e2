#include "sim/workload.h"

Workload *workload_new(const Snapshot *cluster)
{
    Workload *workload = g_new(Workload, 1);
    Stay stay = {.life_ms = FOR_EVER};

    *workload = (Workload){
        .cluster = snapshot_copy(cluster),
        .stays = g_array_new(false, false, sizeof(Stay)),
        .demands = g_array_new(false, false, sizeof(Demand)),
        .start_wall_ms = WORKLOAD_EPOCH_MS,
    };
    for (int i = 0; i < cluster->vm_count; i++)
        g_array_append_val(workload->stays, stay);
    return workload;
}

void workload_free(Workload *workload)
{
    snapshot_unref(workload->cluster);
    g_array_unref(workload->stays);
    g_array_unref(workload->demands);
    g_free(workload);
}

int workload_add_vm(Workload *workload, Vm vm, Stay stay)
{
    snapshot_add_vm(workload->cluster, vm);
    g_array_append_val(workload->stays, stay);
    return workload->cluster->vm_count - 1;
}
