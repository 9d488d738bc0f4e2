/*
 * A snapshot's rules, resolved to indices, with a running count of where their members are. It
 * belongs to one ledger, which reports every change of place.
 */
#pragma once

#include "model/snapshot.h"

/* The checks that can give way, the most readily first. See ledger_move() for who may use which. */
typedef enum {
    WAIVE_FAILOVER = 1 << 0,
    WAIVE_POLICY = 1 << 1, /* the policy's own admission */
    WAIVE_SOFT_RULES = 1 << 2,
    WAIVE_YIELDING_RULES = 1 << 3,
    WAIVE_THRESHOLDS = 1 << 4,

    /* A VM that breaks an only-on or never-on rule may wait on another host that it forbids. */
    WAIVE_STOPOVER = 1 << 5,
} Waiver;

typedef struct {
    const Rule *rule;
    GArray *members;    /* of int, rising; stopped VMs are members but are nowhere */
    bool *name_matched; /* for each of Rule.vms */
    bool *allowed;      /* only-on and never-on: for each host */
    int *domains; /* apart across a label: for each host, the first host with the same value */
    int placed;   /* members that are somewhere */

    /* 0 if it is kept. Apart: pairs that meet. Together: hosts beyond one. Otherwise: strays. */
    int64_t violation;

    bool search_stopped; /* the last attempt to repair it ended at the budget */
} BoundRule;

typedef struct {
    BoundRule *all;
    int count;
    int host_count;
    int64_t soft_violation; /* the sum over soft rules */
    unsigned waivers;       /* those under which some rule gives way */
    int *first;             /* a VM's rules are of_vms[first[vm]] up to of_vms[first[vm + 1]] */
    int *of_vms;
    int *where;            /* for each VM that has rules, its host or NO_HOST */
    bool *marked;          /* scratch, for each VM */
    GHashTable *present;   /* rule and domain to members there */
    GHashTable *departing; /* likewise, for members in flight from there */
    GHashTable *domains;   /* label to BoundRule.domains, which rules share */
} RuleSet;

/* No VM is anywhere yet. */
RuleSet *rules_new(const Snapshot *snapshot);
void rules_free(RuleSet *rules);

static inline int rules_count_of(const RuleSet *rules, int vm)
{
    return rules->count ? rules->first[vm + 1] - rules->first[vm] : 0;
}

/* The index of a VM's nth rule. */
static inline int rules_nth_of(const RuleSet *rules, int vm, int n)
{
    return rules->of_vms[rules->first[vm] + n];
}

bool rules_bind(const RuleSet *rules, int rule, int vm);

/* Records that a VM is now on `to`, which may be NO_HOST. */
void rules_put(RuleSet *rules, int vm, int to);

/* Records that a VM is in flight from a host, to which it would fall back. */
void rules_note_departure(RuleSet *rules, int vm, int from);

/* Hosts of one domain count as the same place for the rule. */
int rules_domain(const RuleSet *rules, int rule, int host);

/* How many members are in the host's domain. */
int rules_present(const RuleSet *rules, int rule, int host);

/* The waiver under which a rule gives way, or 0 if none does. */
unsigned rules_waiver(const Rule *rule);

/* The change in a rule's breach if `count` members went from one host (or none) to another. */
int64_t rules_change(const RuleSet *rules, int rule, int count, int from, int to);

/* Whether the rule objects to that move. A hard rule objects even to carrying a breach along. */
bool rules_object(const RuleSet *rules, int rule, int count, int from, int to);

/* Whether a VM's hard only-on and never-on rules let it be on a host. */
bool rules_permit_host(const RuleSet *rules, int vm, int host);

/* Whether a VM, where it is, has a part in the rule's breach. */
bool rules_offends(const RuleSet *rules, int rule, int vm);

/*
 * Appends `vm` to the empty `group`, then the VMs tied to it by together rules that `waivers` do
 * not lift. With `beside`, only those in the same place count.
 */
void rules_group(RuleSet *rules, const Snapshot *snapshot, int vm, unsigned waivers, bool beside,
                 GArray *group);

/* Appends a sentence for each rule, or part of one, that matches nothing. */
void rules_warn(const RuleSet *rules, const Snapshot *snapshot, GPtrArray *warnings);
