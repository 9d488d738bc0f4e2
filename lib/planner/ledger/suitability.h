/*
 * Which hosts have what each VM needs to be restarted: the platform, networks, shared storage and
 * threads. Hosts that offer the same are judged once, and so are VMs that need the same.
 *
 * A VM that a local disk or a need ties to one host is taken to suit every host. No plan can give
 * it a second, and it must not cost the other VMs their failover room.
 */
#pragma once

#include "planner/ledger/ledger.h"

typedef struct Suitability Suitability;

/* NULL if all hosts offer the same. The functions below accept that. */
Suitability *suitability_new(const Ledger *ledger);
void suitability_free(Suitability *suitability);

bool suitability_allows(const Suitability *suitability, int vm, int host);
bool suitability_allows_all(const Suitability *suitability, int host);

/* Appends a sentence for each set of VMs whose needs only one host meets. */
void suitability_warn(const Suitability *suitability, GPtrArray *warnings);
