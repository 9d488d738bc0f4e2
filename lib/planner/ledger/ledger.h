/*
 * The ledger holds every host's load with the moves that are planned and in flight, and is the only
 * way to add an action to a plan. Anyone may read its fields; only its functions change them. It
 * belongs to the thread that made it, and borrows its snapshot.
 *
 * Changes are tried, then committed or undone:
 *
 *     Mark mark = ledger_mark(ledger);
 *     if (ledger_move(ledger, vm, to, CAUSE_BALANCE, 0, NULL) && is_better(ledger))
 *         ledger_commit(ledger, "%s is the busiest host", name);
 *     else
 *         ledger_undo(ledger, mark);
 *
 * Marks nest freely. Moving and undoing take constant time for a VM without rules.
 */
#pragma once

#include "planner/ledger/affinity.h"
#include "planner/ledger/refusal.h"

/* Calls Policy.open. Both `policy` and `plan` may be NULL. */
Ledger *ledger_new(const Snapshot *snapshot, const Policy *policy, Plan *plan);
void ledger_free(Ledger *ledger);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Ledger, ledger_free)

/* Reading */

/* Returns a new array of int: the VMs that hold memory on a host, the largest first. */
GArray *ledger_residents(const Ledger *ledger, int host);

/* Sorts an array of int in that order. */
void ledger_sort_by_size(const Ledger *ledger, GArray *vms);

/* Whether a host is up and its window is full, so that its load can be acted on. */
static inline bool ledger_is_measured(const Ledger *ledger, int host)
{
    return ledger->hosts[host].state == HOST_UP && !ledger->hosts[host].warming;
}

/* The sum of the shares by which a host exceeds its high thresholds; 0 if not overloaded. */
double ledger_excess(const Ledger *ledger, int host);

/* The resource that is furthest above, or least below, its high threshold. */
Resource ledger_scarcest(const Ledger *ledger, int host);

bool ledger_is_underloaded(const Ledger *ledger, int host);
HostLoad ledger_host_load(const Ledger *ledger, int host);

/* Checking */

/* The group is valid until one of its VMs moves or another joins. Declare it g_auto(MoveGroup). */
MoveGroup move_group_make(Ledger *ledger, int vm, Cause cause, unsigned waivers);
void move_group_clear(MoveGroup *group);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(MoveGroup, move_group_clear)

/* How many of the group's VMs are members of a rule. */
int move_group_members(const Ledger *ledger, const MoveGroup *group, int rule);

/* Makes every check except N+1 capacity, which is checked on commit. Changes nothing. */
bool ledger_fits(Ledger *ledger, const MoveGroup *group, int to, Fit *fit);

/* The same, as if the host were up and its window full. */
bool ledger_would_fit(Ledger *ledger, const MoveGroup *group, int to, Fit *fit);

/* Whether a host may be powered on. Here and below, `refusal` may be NULL. */
bool ledger_may_power_on(const Ledger *ledger, int host, Cause cause, Refusal *refusal);

/* Whether a host could be powered off once empty. N+1 capacity is not checked. */
bool ledger_may_power_off(const Ledger *ledger, int host, Cause cause, Refusal *refusal);

/* Whether the ledger's current state has the configured failover (N+1) capacity. */
bool ledger_has_failover(Ledger *ledger);

/* Whether the uncommitted steps keep N+1 capacity, or there was none to lose. */
bool ledger_keeps_failover(Ledger *ledger);

/* Changing */

static inline Mark ledger_mark(const Ledger *ledger)
{
    return (Mark)ledger->steps->len;
}

static inline Step *ledger_step(const Ledger *ledger, int n)
{
    return &g_array_index(ledger->steps, Step, n);
}

/*
 * Migrates or starts a VM's move group if it fits. Waivers that the cause may not use are ignored:
 * thresholds are waived only for drains and rules, N+1 capacity also for overload, and soft rules
 * also for starts and the operator. Yielding rules are only for drains, stopovers for rules.
 */
bool ledger_move(Ledger *ledger, int vm, int to, Cause cause, unsigned waivers, Refusal *refusal);

bool ledger_power_on(Ledger *ledger, int host, Cause cause, Refusal *refusal);

/* The host must be empty, and N+1 capacity must remain. */
bool ledger_power_off(Ledger *ledger, int host, Cause cause, Refusal *refusal);

/* Undoes the steps made since a mark. They must not have been committed. */
void ledger_undo(Ledger *ledger, Mark mark);

/* The next step begins a new batch, though it is committed with those before it. */
void ledger_end_batch(Ledger *ledger);

/*
 * Commits the pending steps, as one batch unless ledger_end_batch() divided them, and gives a
 * reason to those that have none. If they give up N+1 capacity without WAIVE_FAILOVER, undoes them
 * all instead and returns false.
 *
 * The reason is a clause that says what is wrong, with figures; the loads of both hosts before and
 * after are added to it later. Avoid naming the target, which a later phase may change.
 */
bool ledger_commit(Ledger *ledger, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Adds an unresolved item, filling in its subject and reason. */
void ledger_report(Ledger *ledger, Unresolved item, const char *subject, const char *format, ...)
    G_GNUC_PRINTF(4, 5);
