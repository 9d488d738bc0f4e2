/* What the requests set in Operation.data of a fence and of a fence test. */
#pragma once

#include "control/queue/driver.h"

typedef struct {
    bool confirm_down; /* the operator's word replaces the devices */
    bool unguarded;
    int device;     /* the index of the one that is being tried, or is next */
    char *failures; /* of those that were tried, or NULL */
    int64_t began_ms;
} Fence;

typedef struct {
    char *path;
    bool cuts;  /* otherwise the device must identify the host */
    bool force; /* cut even if the device may lead to another host that has VMs */
    char *uuid; /* that the device gave */
} FenceTest;

static inline Fence *fence_of(const Operation *op)
{
    return op->data;
}

static inline FenceTest *fence_test_of(const Operation *op)
{
    return op->data;
}

/* Whether the host may be fenced, or taken to be off on the operator's word. */
bool fence_check_host(const Controller *controller, const InventoryHost *host, bool confirm_down,
                      GError **error);

/* Whether a device of the host may be tested. */
bool fence_test_check_host(const Controller *controller, const InventoryHost *host, bool cuts,
                           GError **error);
