/*
 * Affinity (together), anti-affinity (apart) and host (only-on, never-on) rules, resolved to
 * indices, with counts of where their members are. The owning ledger reports every move.
 */
#pragma once

#include "planner/ledger/types.h"

/* All VMs begin on no host. */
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

/* Records that a VM is migrating away from a host, where it stays if the migration fails. */
void affinity_note_departure(RuleSet *rules, int vm, int from);

/* The host's failure domain. An anti-affinity rule treats all hosts in one as the same place. */
int affinity_domain(const RuleSet *rules, int rule, int host);

/* How many of the rule's members are in the host's failure domain. */
int affinity_present(const RuleSet *rules, int rule, int host);

/* The waiver that lifts a rule, or 0 if none does. */
unsigned affinity_waiver(const Rule *rule);

/* The change in a rule's violation if `count` members moved. Either host may be NO_HOST. */
int64_t affinity_delta(const RuleSet *rules, int rule, int count, int from, int to);

/* Whether the rule forbids that move. A hard rule also forbids moving a violation elsewhere. */
bool affinity_rejects(const RuleSet *rules, int rule, int count, int from, int to);

/* Whether a VM's hard only-on and never-on rules let it be on a host. */
bool affinity_permits_host(const RuleSet *rules, int vm, int host);

/* Whether a VM, on its current host, contributes to the rule's violation. */
bool affinity_violates(const RuleSet *rules, int rule, int vm);

/*
 * Appends `vm` to the empty `group`, then the VMs tied to it by together rules that `waivers` do
 * not lift. With `beside`, only VMs on the same host count.
 */
void affinity_group(RuleSet *rules, const Snapshot *snapshot, int vm, unsigned waivers, bool beside,
                    GArray *group);

/* Appends a sentence for each rule, or part of one, that matches nothing. */
void affinity_warn(const RuleSet *rules, const Snapshot *snapshot, GPtrArray *warnings);
