#include "sim/workload.h"

static void clear_container(void *data)
{
    g_free(((Container *)data)->demands);
}

Workload *workload_new(const Snapshot *cluster)
{
    Workload *workload = g_new(Workload, 1);
    VmSchedule schedule = {.life_ms = FOREVER};

    *workload = (Workload){
        .cluster = snapshot_copy(cluster),
        .schedules = g_array_new(false, false, sizeof(VmSchedule)),
        .demands = g_array_new(false, false, sizeof(DemandChange)),
        .containers = g_array_new(false, false, sizeof(Container)),
        .failures = g_array_new(false, false, sizeof(Failure)),
        .recovery = RECOVERY_DEFAULTS,
        .notes = g_ptr_array_new_with_free_func(g_free),
        .start_wall_ms = WORKLOAD_EPOCH_MS,
    };
    g_array_set_clear_func(workload->containers, clear_container);
    for (int i = 0; i < cluster->vm_count; i++)
        g_array_append_val(workload->schedules, schedule);
    return workload;
}

void workload_free(Workload *workload)
{
    snapshot_unref(workload->cluster);
    g_array_unref(workload->schedules);
    g_array_unref(workload->demands);
    g_array_unref(workload->containers);
    g_array_unref(workload->failures);
    g_ptr_array_unref(workload->notes);
    g_free(workload);
}

void workload_note(Workload *workload, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    g_ptr_array_add(workload->notes, g_strdup_vprintf(format, arguments));
    va_end(arguments);
}

int demand_change_compare(const void *a, const void *b)
{
    const DemandChange *left = a;
    const DemandChange *right = b;

    if (left->at_ms != right->at_ms)
        return left->at_ms < right->at_ms ? -1 : 1;
    return left->vm - right->vm;
}

void workload_add_vm(Workload *workload, Vm vm, VmSchedule schedule)
{
    snapshot_add_vm(workload->cluster, vm);
    g_array_append_val(workload->schedules, schedule);
}
