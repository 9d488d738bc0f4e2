/* Tells where reservations make a load higher than was measured, so that reasons can say so. */
#pragma once

#include "planner/ledger/types.h"

static inline bool reservation_raises_vm(const Vm *vm)
{
    return vm->state != VM_STOPPED &&
           (vm_counted_cpu(vm->spec, vm->cpu_used) > vm->cpu_used ||
            vm_counted_memory_bytes(vm->spec, vm->memory_used_bytes) > vm->memory_used_bytes);
}

static inline bool reservation_raises_host(const Ledger *ledger, int host)
{
    LEDGER_EACH_VM (ledger, host, vm)
        if (reservation_raises_vm(&ledger->snapshot->vms[vm]))
            return true;
    return false;
}
