#include "control/inventory/vm_sums.h"

#include "control/inventory/restartable.h"
#include "control/inventory/vm.h"
#include "model/hugepages.h"

static void count_vm(const InventoryVm *vm, const InventoryHost *host, int64_t now_ms, VmSums *sums)
{
    const Observation *observation = vm_observation(vm, host);

    /* A migrating VM counts once, but a second copy or definition counts wherever it is. */
    if ((vm->operation || observation->incoming) && vm_locate(vm, now_ms).host != host)
        return;
    if (observation->state == VM_STOPPED) {
        sums->stopped_count++;
        return;
    }

    /* A VM in a hugepage pool uses none of the host's ordinary memory. */
    bool pooled = hugepages_find(host->spec->facts, vm->spec->needs.hugepage_bytes) >= 0;
    Vm usage = {vm->spec, .cpu_used = vm_cpu(vm), .memory_used_bytes = vm_memory_bytes(vm)};

    sums->active_count++;
    sums->restartable_count += !restartable_obstacle(vm, host);
    sums->load.allocated += pooled ? 0 : (double)vm->spec->memory_bytes;
    for (Resource r = 0; r < RESOURCE_COUNT; r++)
        sums->load.of[r] += pooled && r == RESOURCE_MEMORY ? 0 : resources[r].demand(&usage);
}

void vm_sums_update(InventoryHost *host, int64_t now_ms)
{
    VmSums *sums = &host->vm_sums;

    *sums = (VmSums){.current = true};
    for (guint i = 0; i < host->vms->len; i++) {
        const InventoryVm *vm = host->vms->pdata[i];

        count_vm(vm, host, now_ms, sums);
        sums->current &= !vm->operation && vm->observations->len == 1 && vm->paused_by_id == 0 &&
                         !vm->unresponsive_on &&
                         !(vm->protection && (vm->protection->due || vm->protection->lost));
    }
}
