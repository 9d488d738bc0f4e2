/*
 * Which hosts have what each VM needs to be restarted: the platform, networks, shared storage and
 * threads. Hosts with the same facts are checked once, and so are VMs with the same needs.
 *
 * A VM that a local disk or another need ties to one host is treated as suiting every host. No plan
 * can give it a second host, and it must not cost the other VMs their N+1 capacity.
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

bool suitability_allows(const Suitability *suitability, int vm, int host);
bool suitability_allows_all(const Suitability *suitability, int host);

/* The nth class of VMs, or NULL past the last. */
const VmClass *suitability_vm_class(const Suitability *suitability, guint n);
