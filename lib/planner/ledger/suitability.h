/*
 * Which hosts have what each VM needs to be restarted: the platform, networks, shared storage and
 * threads. Hosts that offer the same are judged once, and so are VMs that need the same.
 *
 * A VM that a local disk or a need ties to one host is taken to suit every host. No plan can give
 * it a second, and it must not cost the other VMs their failover room.
 */
#pragma once

#include "planner/ledger/types.h"

typedef struct Suitability Suitability;

/* VMs that need the same. */
typedef struct {
    int vm; /* the first of them */
    int count;
    bool tied;    /* at most one host suits them */
    bool suits[]; /* for each HostClass */
} VmClass;

/* NULL if all hosts offer the same. The functions below accept that. */
Suitability *suitability_new(const Ledger *ledger);
void suitability_free(Suitability *suitability);

bool suitability_allows(const Suitability *suitability, int vm, int host);
bool suitability_allows_all(const Suitability *suitability, int host);

/* The nth class of VMs, or NULL past the last. */
const VmClass *suitability_vm_class(const Suitability *suitability, guint n);
