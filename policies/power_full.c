#include "policies/power_full.h"

#include "planner/ledger/ledger.h"

/* More than any host draws, so that the load class always outweighs energy. */
#define LOAD_CLASS_WATTS 1e7

static double sample_from_end(const Vm *vm, int back)
{
    return vm_counted_cpu(vm->spec, vm->sample_count > 0
                                        ? vm->samples[MAX(vm->sample_count - 1 - back, 0)]
                                        : vm->cpu_used);
}

LoadSpan *power_full_spans(const Snapshot *snapshot)
{
    LoadSpan *spans = g_new0(LoadSpan, snapshot->host_count);

    for (int i = 0; i < snapshot->vm_count; i++) {
        const Vm *vm = &snapshot->vms[i];

        if (vm->host != NO_HOST && vm->state != VM_STOPPED) {
            spans[vm->host].start += sample_from_end(vm, 1);
            spans[vm->host].end += sample_from_end(vm, 0);
        }
    }
    for (int i = 0; i < snapshot->host_count; i++) {
        const Host *host = &snapshot->hosts[i];
        double capacity = resources[RESOURCE_CPU].capacity(host->spec);

        spans[i].start = (spans[i].start + host->cpu_other) / capacity;
        spans[i].end = (spans[i].end + host->cpu_other) / capacity;
    }
    return spans;
}

double power_full_watts(const HostSpec *host, LoadSpan span)
{
    return (host_watts(host, span.start) + host_watts(host, span.end)) / 2;
}

double power_full_cost(LoadClass load_class, double watts)
{
    return load_class * LOAD_CLASS_WATTS + watts;
}

LoadClass container_load_class(const ContainerVm *vm, Footprint rated)
{
    double load = vm->host_load.end;
    double added = rated.cpu / resources[RESOURCE_CPU].capacity(vm->host);

    if (load + added > vm->cpu_threshold.high + LOAD_EPSILON)
        return LOAD_CLASS_OVERLOADED;
    return load < vm->cpu_threshold.low - LOAD_EPSILON ? LOAD_CLASS_UNDERLOADED : LOAD_CLASS_NORMAL;
}

int container_choose_vm(const ContainerVm *vms, int count, Footprint rated)
{
    double best_cost = INFINITY;
    double best_free = INFINITY;
    int best = -1;

    for (int i = 0; i < count; i++) {
        const ContainerVm *vm = &vms[i];
        double free_cpu = vm->size.cpu - vm->used.cpu;

        if (rated.cpu > free_cpu + LOAD_EPSILON ||
            rated.memory_bytes > vm->size.memory_bytes - vm->used.memory_bytes)
            continue;

        double cost = power_full_cost(container_load_class(vm, rated),
                                      power_full_watts(vm->host, vm->host_load));

        if (cost < best_cost || (cost == best_cost && free_cpu < best_free)) {
            best_cost = cost;
            best_free = free_cpu;
            best = i;
        }
    }
    return best;
}
