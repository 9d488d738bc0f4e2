/*
 * A snapshot's rules, resolved to indices, with a running count of where their members are. It
 * belongs to one ledger, which reports every change of place.
 */
#pragma once

#include "planner/ledger/types.h"

/* No VM is anywhere yet. */
RuleSet *affinity_new(const Snapshot *snapshot);
void affinity_free(RuleSet *rules);

static inline int affinity_count_of(const RuleSet *rules, int vm)
{
    return rules->count ? rules->first[vm + 1] - rules->first[vm] : 0;
}

/* The index of a VM's nth rule. */
static inline int affinity_nth_of(const RuleSet *rules, int vm, int n)
{
    return rules->of_vms[rules->first[vm] + n];
}

bool affinity_is_member(const RuleSet *rules, int rule, int vm);

/* Records that a VM is now on `to`, which may be NO_HOST. */
void affinity_put(RuleSet *rules, int vm, int to);

/* Records that a VM is in flight from a host, to which it would fall back. */
void affinity_note_departure(RuleSet *rules, int vm, int from);

/* Hosts of one domain count as the same place for the rule. */
int affinity_domain(const RuleSet *rules, int rule, int host);

/* How many members are in the host's domain. */
int affinity_present(const RuleSet *rules, int rule, int host);

/* The waiver under which a rule gives way, or 0 if none does. */
unsigned affinity_waiver(const Rule *rule);

/* The change in a rule's breach if `count` members went from one host (or none) to another. */
int64_t affinity_delta(const RuleSet *rules, int rule, int count, int from, int to);

/* Whether the rule objects to that move. A hard rule objects even to carrying a breach along. */
bool affinity_rejects(const RuleSet *rules, int rule, int count, int from, int to);

/* Whether a VM's hard only-on and never-on rules let it be on a host. */
bool affinity_permits_host(const RuleSet *rules, int vm, int host);

/* Whether a VM, where it is, has a part in the rule's breach. */
bool affinity_violates(const RuleSet *rules, int rule, int vm);

/*
 * Appends `vm` to the empty `group`, then the VMs tied to it by together rules that `waivers` do
 * not lift. With `beside`, only those in the same place count.
 */
void affinity_group(RuleSet *rules, const Snapshot *snapshot, int vm, unsigned waivers, bool beside,
                    GArray *group);

/* Appends a sentence for each rule, or part of one, that matches nothing. */
void affinity_warn(const RuleSet *rules, const Snapshot *snapshot, GPtrArray *warnings);
