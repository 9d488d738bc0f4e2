#include "planner/planner.h"

#include "base/error.h"
#include "planner/ledger/eligibility.h"
#include "planner/ledger/failover.h"
#include "planner/phases/phases.h"

/* Each round improves on the last, so this only stops a policy that contradicts itself. */
#define MOST_ROUNDS 12

static void measure(const Ledger *ledger, HostLoad *loads)
{
    for (int host = 0; host < ledger->host_count; host++)
        loads[host] = ledger_host_load(ledger, host);
}

static Ledger *begin(Plan *plan, const Policy *policy)
{
    Ledger *ledger = ledger_new(plan->snapshot, policy, plan);

    measure(ledger, plan->before);
    plan->failover_capacity =
        ledger->failover_held ? ledger->settings->failover : failover_capacity(ledger->failover);
    return ledger;
}

static Plan *finish(Ledger *ledger)
{
    coalesce_steps(ledger);
    actions_write(ledger);
    measure(ledger, ledger->plan->after);
    return plan_ref(ledger->plan);
}

static void relieve(Ledger *ledger)
{
    if (ledger->policy->relieve)
        ledger->policy->relieve(ledger);
    else
        relieve_hosts(ledger, &OVERLOAD_REQUEST);
}

static void repair_soft_rules(Ledger *ledger)
{
    repair_rules(ledger, false);
}

static void run_phase(Ledger *ledger, void (*phase)(Ledger *ledger))
{
    budget_renew(ledger);
    phase(ledger);
}

static bool is_maintenance_running(const Snapshot *snapshot)
{
    for (int host = 0; host < snapshot->host_count; host++)
        if (snapshot->hosts[host].awaits_maintenance)
            return true;
    return false;
}

static void run_phases(Ledger *ledger)
{
    const Policy *policy = ledger->policy;
    bool policy_runs = ledger->round == 0 || !policy->one_pass;

    run_phase(ledger, restart_lost_vms);
    run_phase(ledger, drain_hosts);
    if (ledger->snapshot->quiet) {
        run_phase(ledger, waiting_place_all);
        return;
    }
    run_phase(ledger, repair_hard_rules);
    if (policy_runs)
        run_phase(ledger, relieve);
    run_phase(ledger, waiting_place_all);
    run_phase(ledger, spare_capacity_restore);
    /* The next drain of a rolling maintenance needs the emptied host, and would undo these moves.
     */
    if (is_maintenance_running(ledger->snapshot))
        return;
    run_phase(ledger, repair_soft_rules);
    if (policy_runs && policy->improve)
        run_phase(ledger, policy->improve);
    g_assert(ledger->committed == ledger_mark(ledger));
}

static void report(Ledger *ledger)
{
    budget_renew(ledger);
    if (ledger->failover)
        failover_renew_budget(ledger->failover);
    ledger->failover_held = ledger_has_failover(ledger);
    restart_report(ledger);
    drain_report(ledger);
    repair_report(ledger);
    relieve_report(ledger);
    waiting_report(ledger);
    spare_capacity_report(ledger);
    if (ledger->policy->report)
        ledger->policy->report(ledger);
}

Plan *planner_plan(Snapshot *snapshot, const Policy *policy)
{
    g_autoptr(Plan) plan = plan_new(snapshot);
    g_autoptr(Ledger) ledger = begin(plan, policy);

    for (Mark mark = -1; mark < ledger_mark(ledger) && ledger->round < MOST_ROUNDS;
         ledger->round++) {
        mark = ledger_mark(ledger);
        run_phases(ledger);
    }
    report(ledger);

    Plan *finished = finish(ledger);
    warnings_write(ledger);
    return finished;
}

Plan *planner_restart(Snapshot *snapshot, const Policy *policy)
{
    g_autoptr(Plan) plan = plan_new(snapshot);
    g_autoptr(Ledger) ledger = begin(plan, policy);

    run_phase(ledger, restart_lost_vms);
    run_phase(ledger, restart_report);
    return finish(ledger);
}

static const SearchRequest OPERATOR_REQUEST = {
    .cause = CAUSE_OPERATOR,
    .waivers = WAIVE_POLICY | WAIVE_SOFT_RULES,
};

/* VMs tied by a soft together rule move as a group if they can. */
static bool move_to(Ledger *ledger, int vm, int to, GError **error)
{
    Refusal refusal;

    if (search_take(ledger, vm, to,
                    &(SearchRequest){.cause = CAUSE_OPERATOR, .waivers = WAIVE_POLICY}))
        return true;
    if (!ledger_move(ledger, vm, to, CAUSE_OPERATOR, OPERATOR_REQUEST.waivers, &refusal))
        return refusal_to_error(ledger, &refusal, error);
    return ledger_keeps_failover(ledger) ||
           refusal_to_error(ledger, &(Refusal){.code = REFUSAL_FAILOVER, .vm = vm, .host = to},
                            error);
}

static bool refuse_with_blockers(Ledger *ledger, int vm, GError **error)
{
    g_autofree char *why = search_blockers(ledger, vm, &OPERATOR_REQUEST);

    return error_set(error, ERROR_REFUSED, "%s has nowhere to go: %s", ledger_vm_name(ledger, vm),
                     why);
}

Plan *planner_move(Snapshot *snapshot, const Policy *policy, int vm, int to, GError **error)
{
    g_autoptr(Plan) plan = plan_new(snapshot);
    g_autoptr(Ledger) ledger = begin(plan, policy);
    bool moved;

    ledger->by_operator = true;
    if (ledger->vms[vm].host == NO_HOST)
        moved = error_set(error, ERROR_REFUSED, "%s is not on any host yet",
                          ledger_vm_name(ledger, vm));
    else if (to != NO_HOST)
        moved = move_to(ledger, vm, to, error);
    else
        moved =
            search_place(ledger, vm, &OPERATOR_REQUEST) || refuse_with_blockers(ledger, vm, error);
    if (!moved)
        return NULL;
    ledger_commit(ledger, "the operator asked for %s to move", ledger_vm_name(ledger, vm));
    return finish(ledger);
}

Plan *planner_power_off(Snapshot *snapshot, const Policy *policy, int host, GError **error)
{
    g_autoptr(Plan) plan = plan_new(snapshot);
    g_autoptr(Ledger) ledger = begin(plan, policy);
    const char *name = ledger_host_name(ledger, host);
    Refusal refusal;

    ledger->by_operator = true;
    if (!search_empty_host(ledger, host, &OPERATOR_REQUEST, true, &refusal)) {
        bool stopped = ledger->stops > 0 && refusal.code == REFUSAL_NOT_EMPTY;
        g_autofree char *why = budget_qualify(
            search_emptying_blockers(ledger, host, &OPERATOR_REQUEST, &refusal), stopped);

        error_set(error, ERROR_REFUSED, "%s cannot be powered off: %s", name, why);
        return NULL;
    }
    ledger_commit(ledger, "the operator asked for %s to be powered off", name);
    return finish(ledger);
}

Plan *planner_place(Snapshot *snapshot, const Policy *policy, int vm, GError **error)
{
    g_autoptr(Plan) plan = plan_new(snapshot);
    g_autoptr(Ledger) ledger = begin(plan, policy);

    ledger->by_operator = true;
    if (ledger->vms[vm].host != NO_HOST) {
        error_set(error, ERROR_REFUSED, "%s is already on %s", ledger_vm_name(ledger, vm),
                  ledger_host_name(ledger, ledger->vms[vm].host));
        return NULL;
    }
    if (waiting_place(ledger, vm))
        return finish(ledger);

    g_autofree char *why = waiting_blockers(ledger, vm);
    error_set(error, ERROR_REFUSED, "%s", why);
    return NULL;
}

/* Returns a copy in which a stopped VM waits, and avoids the hosts that cannot be given it. */
static Snapshot *copy_with_waiting(Ledger *ledger, int vm, Refusal *blocked)
{
    Snapshot *copy = snapshot_copy(ledger->snapshot);
    Vm *waiting = &copy->vms[vm];
    g_auto(MoveGroup) group = move_group_make(ledger, vm, CAUSE_OPERATOR, WAIVE_SOFT_RULES);

    *blocked = group.blocked;
    if (!blocked->code)
        eligibility_has_shared_disks(ledger, vm, blocked);
    for (int host = 0; !blocked->code && host < ledger->host_count; host++) {
        Fit fit;

        if (host == group.from || ledger_would_fit(ledger, &group, host, &fit) ||
            fit.refusal.code == REFUSAL_RULE)
            continue;

        g_autofree char *why = refusal_text(ledger, &fit.refusal);
        vm_exclude_host(waiting, host, why);
    }
    waiting->state = VM_RUNNING;
    waiting->host = NO_HOST;
    waiting->defined = true;
    return copy;
}

static const SearchRequest START_REQUEST = {
    .cause = CAUSE_PLACEMENT,
    .waivers = WAIVE_POLICY | WAIVE_SOFT_RULES,
    .evictions = EVICT_FREELY,
    .power_on = true,
};

/* The definition moves only to a host that is better than its own. */
static bool start_at_home(Ledger *ledger, int vm, int home)
{
    const SearchRequest plain = {.cause = CAUSE_PLACEMENT};
    g_auto(MoveGroup) group = move_group_make(ledger, vm, plain.cause, 0);
    int best = search_target(ledger, &group, &plain);

    return best != NO_HOST && !ledger->snapshot->hosts[home].awaits_maintenance &&
           search_cost(ledger, &group, home, &plain) <= search_cost(ledger, &group, best, &plain) &&
           search_take(ledger, vm, home, &plain);
}

static bool start_on(Ledger *ledger, int vm, int to, GError **error)
{
    Refusal refusal = {.code = REFUSAL_FAILOVER, .vm = vm, .host = to};

    return (ledger_move(ledger, vm, to, CAUSE_PLACEMENT, START_REQUEST.waivers, &refusal) &&
            ledger_keeps_failover(ledger)) ||
           refusal_to_error(ledger, &refusal, error);
}

Plan *planner_start(const Snapshot *snapshot, const Policy *policy, int vm, int to, GError **error)
{
    g_autoptr(Ledger) stopped = ledger_new(snapshot, NULL, NULL);
    const char *name = ledger_vm_name(stopped, vm);
    int home = snapshot->vms[vm].host;
    Refusal blocked;

    stopped->by_operator = true;

    g_autoptr(Snapshot) copy = copy_with_waiting(stopped, vm, &blocked);
    g_autoptr(Plan) plan = plan_new(copy);
    g_autoptr(Ledger) ledger = begin(plan, policy);
    g_autofree char *tie = blocked.code ? refusal_text(stopped, &blocked) : NULL;
    g_autoptr(GError) why = NULL;

    ledger->by_operator = true;
    if (tie && to != NO_HOST && to != home) {
        error_set(&why, ERROR_REFUSED, "%s", tie);
    } else if (tie || to != NO_HOST) {
        if (!start_on(ledger, vm, tie ? home : to, &why) && to == NO_HOST &&
            !g_str_equal(tie, why->message))
            g_prefix_error(&why, "%s, and ", tie);
    } else if (!start_at_home(ledger, vm, home) && !search_place(ledger, vm, &START_REQUEST)) {
        g_autofree char *blockers = search_blockers(ledger, vm, &START_REQUEST);

        error_set(&why, ERROR_REFUSED, "%s", blockers);
    }
    if (why) {
        error_set(error, ERROR_REFUSED, "%s cannot be started: %s", name, why->message);
        return NULL;
    }
    ledger_commit(ledger, "the operator asked for %s to start", name);
    return finish(ledger);
}

Plan *planner_return(Snapshot *snapshot, const Policy *policy, const int *homes)
{
    g_autoptr(Plan) plan = plan_new(snapshot);
    g_autoptr(Ledger) ledger = begin(plan, policy);

    ledger->by_operator = true;
    for (int vm = 0; vm < ledger->vm_count; vm++) {
        const char *name = ledger_vm_name(ledger, vm);
        g_autoptr(GError) why = NULL;

        if (homes[vm] == NO_HOST || homes[vm] == ledger->vms[vm].host)
            continue;
        if (move_to(ledger, vm, homes[vm], &why)) {
            ledger_commit(ledger, "the operator asked for %s to return after a drain", name);
            continue;
        }
        ledger_undo(ledger, ledger->committed);
        ledger_report(ledger, (Unresolved){.kind = CAUSE_OPERATOR, .host = homes[vm], .vm = vm},
                      name, "%s", why->message);
    }
    return finish(ledger);
}

bool planner_drains_leave_room(Snapshot *snapshot, const Policy *policy, GError **error)
{
    g_autoptr(Plan) plan = plan_new(snapshot);
    g_autoptr(Ledger) ledger = begin(plan, policy);

    /* max_moves limits one plan, but a drain takes as many plans as it needs. */
    ledger->moves_left = G_MAXINT;
    run_phase(ledger, drain_hosts);
    run_phase(ledger, drain_report);
    if (plan->unresolved->len > 0)
        return error_set(error, ERROR_REFUSED, "%s",
                         g_array_index(plan->unresolved, Unresolved, 0).reason);
    for (int n = 0; n < ledger_mark(ledger); n++) {
        const Action *action = &ledger_step(ledger, n)->action;

        if (action->waivers & (WAIVE_THRESHOLDS | WAIVE_YIELDING_RULES))
            return error_set(
                error, ERROR_REFUSED, "%s would %s", ledger_host_name(ledger, action->to),
                action->waivers & WAIVE_THRESHOLDS ? "be overloaded" : "have to break a rule");
    }
    if (ledger_has_failover(ledger))
        return true;

    g_autofree char *why = refusal_shortfall_text(ledger);
    return error_set(error, ERROR_REFUSED, "failover capacity would be short: %s", why);
}

bool planner_keeps_group_minimums(const Snapshot *snapshot, int host, GError **error)
{
    const GPtrArray *groups = snapshot->settings->groups;
    const Host *hosts = snapshot->hosts;

    for (guint i = 0; hosts[host].state == HOST_UP && i < groups->len; i++) {
        const HostGroup *group = groups->pdata[i];
        int others = 0;

        if (!host_selector_matches(&group->hosts, hosts[host].spec))
            continue;
        for (int other = 0; other < snapshot->host_count && others < group->min_hosts_on; other++)
            others += other != host && hosts[other].state == HOST_UP && !hosts[other].booting &&
                      host_selector_matches(&group->hosts, hosts[other].spec);
        if (others < group->min_hosts_on)
            return error_set(error, ERROR_REFUSED,
                             "without %s, group %s would have %d host%s in service, and its "
                             "min_hosts_on is %d",
                             hosts[host].spec->name, group->name, others, others == 1 ? "" : "s",
                             group->min_hosts_on);
    }
    return true;
}

/* A snapshot with every host up and idle, and only that VM. */
static Snapshot *best_case(const Snapshot *snapshot, int vm)
{
    Snapshot *ideal = snapshot_new(snapshot->settings, snapshot->host_count, 1);
    Vm alone = vm_make(vm_spec_ref(snapshot->vms[vm].spec), NO_HOST);

    for (int host = 0; host < snapshot->host_count; host++)
        snapshot_add_host(ideal, host_make(host_spec_ref(snapshot->hosts[host].spec)));
    alone.cpu_used = snapshot->vms[vm].cpu_used;
    alone.memory_used_bytes = snapshot->vms[vm].memory_used_bytes;
    snapshot_add_vm(ideal, alone);
    for (guint n = 0; n < snapshot->rules->len; n++)
        g_ptr_array_add(ideal->rules, rule_ref(snapshot->rules->pdata[n]));
    return ideal;
}

/* The size of a host that has never reported may be only a placeholder. */
static bool is_any_size_unknown(const Snapshot *snapshot)
{
    for (int host = 0; host < snapshot->host_count; host++)
        if (snapshot->hosts[host].state == HOST_UNKNOWN && !snapshot->hosts[host].spec->facts)
            return true;
    return false;
}

bool planner_can_ever_place(Snapshot *snapshot, int vm, GError **error)
{
    static const Policy impartial = {.name = "any"};
    g_autoptr(Snapshot) ideal = best_case(snapshot, vm);
    g_autoptr(Ledger) ledger = ledger_new(ideal, &impartial, NULL);
    const SearchRequest request = {.cause = CAUSE_PLACEMENT, .waivers = WAIVE_SOFT_RULES};
    g_auto(MoveGroup) group = move_group_make(ledger, 0, request.cause, request.waivers);

    if (search_target(ledger, &group, &request) != NO_HOST || is_any_size_unknown(snapshot))
        return true;

    g_autofree char *why = search_blockers(ledger, 0, &request);
    return error_set(error, ERROR_REFUSED, "%s would fit on no host, even an empty one: %s",
                     ledger_vm_name(ledger, 0), why);
}
