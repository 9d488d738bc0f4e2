#include "sim/trace_checks.h"

#include <inttypes.h>

/* What is measured for a VM includes QEMU's own threads and memory. */
#define CPU_MARGIN 1.5
#define QEMU_THREADS 1
#define MEMORY_MARGIN 1.25
#define QEMU_BYTES (512 * MIB)

#define TOP_MHZ 10000

/* In KiB, no VM seems to use more than 1/1024 of its memory. */
#define LEAST_PEAK_SHARE (1.0 / 512)

#define CLIP_ADVICE "If the VM was larger then, give --clip"

double trace_top_speed(const Snapshot *cluster)
{
    double speed = 1;

    for (int i = 0; i < cluster->host_count; i++)
        speed = MAX(speed, cluster->hosts[i].spec->cpu_speed);
    return speed;
}

static bool has_too_much_cpu(const VmSpec *vm, double top_speed, const DemandChange *demand)
{
    return demand->cpu > (vm->vcpus * CPU_MARGIN + QEMU_THREADS) * top_speed;
}

static bool has_too_much_memory(const VmSpec *vm, const DemandChange *demand)
{
    return (double)demand->memory_bytes > (double)vm->memory_bytes * MEMORY_MARGIN + QEMU_BYTES;
}

bool trace_clip(const VmSpec *vm, double top_speed, DemandChange *demand)
{
    bool cpu = has_too_much_cpu(vm, top_speed, demand), memory = has_too_much_memory(vm, demand);

    if (cpu)
        demand->cpu = vm->vcpus * top_speed;
    if (memory)
        demand->memory_bytes = vm->memory_bytes;
    return cpu || memory;
}

static const VmSpec *vm_of(const TraceRows *rows, const TraceRow *row)
{
    return rows->cluster->vms[row->demand.vm].spec;
}

/* The highest values of the whole trace tell more about its unit than one row does. */
static const char *guess_cpu_unit(const TraceRows *rows)
{
    double most = 0, most_per_vcpu = 0;

    for (guint i = 0; i < rows->rows->len; i++) {
        const TraceRow *row = &g_array_index(rows->rows, TraceRow, i);

        most = fmax(most, row->demand.cpu);
        most_per_vcpu = fmax(most_per_vcpu, row->demand.cpu / vm_of(rows, row)->vcpus);
    }
    if (most <= 100)
        return "percent: divide by 100, and for a percentage of the VM multiply by its vCPUs";
    if (most_per_vcpu <= 100)
        return "percent of one thread or MHz: divide by 100, or by the MHz of one thread";
    if (most_per_vcpu <= TOP_MHZ)
        return "MHz: divide by the MHz of one thread";
    return "Hz, bytes or a counter of CPU time: give the CPU seconds used in each second";
}

static bool refuse_row(const TraceRows *rows, const TraceRow *row, double top_speed, GError **error)
{
    const VmSpec *vm = vm_of(rows, row);

    if (has_too_much_cpu(vm, top_speed, &row->demand))
        return trace_rows_fail(rows, row, error,
                               "cpu_used: %s has %d vCPU%s and cannot keep %g threads busy. The "
                               "values look like %s. " CLIP_ADVICE,
                               vm->name, vm->vcpus, vm->vcpus == 1 ? "" : "s", row->demand.cpu,
                               guess_cpu_unit(rows));
    return trace_rows_fail(rows, row, error,
                           "memory_used: %s has %s and cannot use %s. The unit may be wrong, as "
                           "with MiB taken for GiB, or this may be its host's or its disk's "
                           "figure. " CLIP_ADVICE,
                           vm->name, units_size(vm->memory_bytes).text,
                           units_size(row->demand.memory_bytes).text);
}

static double memory_share(const TraceRows *rows, const TraceRow *row)
{
    return (double)row->demand.memory_bytes / (double)vm_of(rows, row)->memory_bytes;
}

static bool check_not_kib(const TraceRows *rows, guint first, guint end, GError **error)
{
    const TraceRow *fullest = NULL;

    for (guint i = first; i < end; i++) {
        const TraceRow *row = &g_array_index(rows->rows, TraceRow, i);

        if (row->demand.memory_bytes > 0 &&
            (!fullest || memory_share(rows, row) > memory_share(rows, fullest)))
            fullest = row;
    }
    if (!fullest || memory_share(rows, fullest) >= LEAST_PEAK_SHARE)
        return true;
    return trace_rows_fail(rows, fullest, error,
                           "memory_used: %" PRId64 " bytes of %s's %s is the most that any VM "
                           "uses. The values look like KiB: multiply by 1024, or give the unit",
                           fullest->demand.memory_bytes, vm_of(rows, fullest)->name,
                           units_size(vm_of(rows, fullest)->memory_bytes).text);
}

bool trace_check_load(TraceRows *rows, int *clipped, GError **error)
{
    const TraceFile *files = (const void *)rows->files->data;
    double top_speed = trace_top_speed(rows->cluster);

    for (guint i = 0; i < rows->rows->len; i++) {
        TraceRow *row = &g_array_index(rows->rows, TraceRow, i);
        DemandChange possible = row->demand;

        if (!trace_clip(vm_of(rows, row), top_speed, &possible))
            continue;
        if (!rows->clip)
            return refuse_row(rows, row, top_speed, error);
        row->demand = possible;
        (*clipped)++;
    }
    for (guint n = 0; n < rows->files->len; n++) {
        guint end = n + 1 < rows->files->len ? files[n + 1].first_row : rows->rows->len;

        if (!check_not_kib(rows, files[n].first_row, end, error))
            return false;
    }
    return true;
}
