/*
 * Which hosts have what each VM needs to be restarted: the platform, networks, shared storage and
 * threads. Hosts with the same facts are checked once, and so are VMs with the same needs.
 *
 * A local disk, a passthrough device or another need may tie a VM to one host. No plan can give it
 * a second host, so no N+1 capacity is kept for it.
 */
#pragma once

#include "planner/ledger/types.h"

typedef struct Suitability Suitability;

/* VMs with the same needs. */
typedef struct {
    int vm; /* the first of them */
    int count;
    bool tied;    /* at most one host suits them */
    bool suits[]; /* for each HostClass */
} VmClass;

/* Returns NULL if all hosts are alike. The functions below accept NULL. */
Suitability *suitability_new(const Ledger *ledger);
void suitability_free(Suitability *suitability);

/* Whether the VM has a disk or a device that is its host's own. `refusal` may be NULL. */
bool suitability_is_local(const Ledger *ledger, int vm, Refusal *refusal);

/* Whether at most one host meets the VM's other needs. */
bool suitability_is_tied(const Suitability *suitability, int vm);

bool suitability_allows(const Suitability *suitability, int vm, int host);
bool suitability_allows_all(const Suitability *suitability, int host);

/* The nth class of VMs, or NULL past the last. */
const VmClass *suitability_vm_class(const Suitability *suitability, guint n);
