#include "model/resource.h"

static double cpu_capacity(const HostSpec *host)
{
    return host->cpus * host->cpu_speed;
}

static double cpu_demand(const Vm *vm)
{
    return vm_counted_cpu(vm->spec, vm->cpu_used);
}

static double memory_capacity(const HostSpec *host)
{
    return (double)host->memory_bytes;
}

static double memory_demand(const Vm *vm)
{
    return (double)vm_counted_memory_bytes(vm->spec, vm->memory_used_bytes);
}

static double network_capacity(const HostSpec *host)
{
    return (double)host->network_bytes_per_s;
}

static double network_demand(const Vm *vm)
{
    return (double)vm->spec->network_bytes_per_s;
}

const ResourceKind resources[RESOURCE_COUNT] = {
    [RESOURCE_CPU] = {"cpu", "CPU", {0.3, 0.8}, false, cpu_capacity, cpu_demand},
    [RESOURCE_MEMORY] = {"memory", "memory", {0.3, 0.9}, false, memory_capacity, memory_demand},
    [RESOURCE_NETWORK] = {"network", "network", {0.3, 0.9}, true, network_capacity, network_demand},
};

bool resource_counts_on(Resource resource, const HostSpec *host)
{
    return !resources[resource].optional || resources[resource].capacity(host) > 0;
}
