/* Walks through all the VMs of a large inventory without waiting for memory at every one. */
#pragma once

#include "control/state/state.h"

#define CACHE_LINE_BYTES 64
#define WALK_STRIDE 4 /* in VMs: time enough for one level of pointers to arrive */

static inline void walk_prefetch(const void *start, size_t bytes)
{
    if (!start)
        return;
    for (size_t at = 0; at < bytes; at += CACHE_LINE_BYTES)
        __builtin_prefetch((const char *)start + at);
    __builtin_prefetch((const char *)start + bytes);
}

/* The VM `strides` ahead of `index`, or the last one. */
static inline const InventoryVm *walk_ahead(const Controller *controller, guint index,
                                            guint strides)
{
    return controller->vms->pdata[MIN(index + strides * WALK_STRIDE, controller->vms->len - 1)];
}

/*
 * Returns controller->vms[index], for a loop that counts upwards. Meanwhile the processor fetches
 * the VMs that follow, with their specs and observations. It reads no earlier element.
 */
static inline InventoryVm *walk_vm(const Controller *controller, guint index)
{
    const InventoryVm *sooner = walk_ahead(controller, index, 2);

    walk_prefetch(walk_ahead(controller, index, 3), sizeof(InventoryVm));
    walk_prefetch(sooner->observations, sizeof(GArray));
    walk_prefetch(sooner->spec, offsetof(VmSpec, needs.networks));
    walk_prefetch(walk_ahead(controller, index, 1)->observations->data, sizeof(Observation));
    return controller->vms->pdata[index];
}
