/* The ledger's checks on moves and power actions, and the functions that add checked steps. */
#include "planner/ledger/capacity.h"
#include "planner/ledger/disk_space.h"
#include "planner/ledger/eligibility.h"
#include "planner/ledger/ledger.h"
#include "planner/ledger/ledger_private.h"
#include "planner/ledger/policy.h"

/* In Fit.violation_delta, one violation of a hard rule outweighs any number of soft ones. */
#define HARD_RULE_WEIGHT (INT64_C(1) << 24)

static unsigned allowed_waivers(Cause cause)
{
    switch (cause) {
    case CAUSE_DRAIN:
        return ~(unsigned)WAIVE_STOPOVER;
    case CAUSE_RECOVERY:
        return ~(unsigned)(WAIVE_STOPOVER | WAIVE_YIELDING_RULES);
    case CAUSE_RULE:
        return ~(unsigned)WAIVE_YIELDING_RULES;
    case CAUSE_OVERLOAD:
        return WAIVE_POLICY | WAIVE_SOFT_RULES | WAIVE_FAILOVER;
    case CAUSE_PLACEMENT:
    case CAUSE_OPERATOR:
        return WAIVE_POLICY | WAIVE_SOFT_RULES;
    default:
        return WAIVE_POLICY;
    }
}

static bool is_urgent(const Ledger *ledger, Cause cause)
{
    return ledger->by_operator || cause == CAUSE_DRAIN || cause == CAUSE_RULE ||
           cause == CAUSE_RECOVERY;
}

static bool is_quiet_for(const Ledger *ledger, Cause cause)
{
    return ledger->snapshot->quiet && !ledger->by_operator && cause != CAUSE_DRAIN &&
           cause != CAUSE_RECOVERY;
}

bool ledger_may_leave(const Ledger *ledger, int vm, Cause cause, Refusal *refusal)
{
    const Vm *given = &ledger->snapshot->vms[vm];
    int from = ledger->vms[vm].host;
    const LedgerHost *source = from == NO_HOST ? NULL : &ledger->hosts[from];
    RefusalCode code = REFUSAL_NONE;

    if (given->frozen)
        code = REFUSAL_FROZEN;
    else if (ledger->vms[vm].in_flight)
        code = REFUSAL_IN_FLIGHT;
    else if (!source)
        return eligibility_can_start(ledger, vm, refusal);
    else if (source->state != HOST_UP && source->state != HOST_MAINTENANCE)
        code = REFUSAL_HOST_STATE;
    else if (given->spec->movable == MOVABLE_NEVER)
        code = REFUSAL_PINNED;
    else if (given->spec->movable == MOVABLE_DRAIN_ONLY && source->state != HOST_MAINTENANCE)
        code = REFUSAL_DRAIN_ONLY;
    else if (!eligibility_can_leave(ledger, vm, refusal))
        return false;
    else if (given->state == VM_PAUSED && source->state != HOST_MAINTENANCE &&
             cause != CAUSE_OPERATOR)
        code = REFUSAL_PAUSED;
    else if (given->cooldown_ms > 0 && !is_urgent(ledger, cause))
        code = REFUSAL_COOLDOWN;
    else if (source->warming && !is_urgent(ledger, cause))
        code = REFUSAL_WARMING;
    else if (is_quiet_for(ledger, cause))
        code = REFUSAL_QUIET;
    else
        return true;
    return refuse(refusal, (Refusal){.code = code, .vm = vm, .host = from, .text = given->frozen});
}

static MoveGroup make_group(Ledger *ledger, int vm, GArray *vms, Cause cause, unsigned waivers)
{
    MoveGroup group = {
        .vm = vm,
        .from = ledger->vms[vm].host,
        .count = vms ? (int)vms->len : 1,
        .vms = vms,
        .cause = cause,
        .waivers = waivers,
    };

    for (int n = 0; n < group.count; n++) {
        const LedgerVm *v = &ledger->vms[move_group_vm(&group, n)];
        const GArray *disks = ledger->snapshot->vms[move_group_vm(&group, n)].local_disks;

        if (!group.blocked.code)
            ledger_may_leave(ledger, move_group_vm(&group, n), cause, &group.blocked);
        if (disks) {
            group.has_local_disks = true;
            group.disk_bytes += local_disks_data_bytes(disks);
        }
        if (v->stopped)
            continue;
        group.memory_bytes += v->memory_bytes;
        group.ordinary_bytes += v->pooled ? 0 : v->memory_bytes;
        group.wants_hugepages |= v->wants_hugepages;
        group.vcpus += v->vcpus;
        for (Resource r = 0; r < RESOURCE_COUNT; r++)
            group.demand[r] += v->demand[r];
    }
    if (!group.blocked.code && group.from != NO_HOST && group.count > ledger->moves_left &&
        !ledger->by_operator)
        group.blocked = (Refusal){.code = REFUSAL_MAX_MOVES, .vm = vm, .host = group.from};
    return group;
}

static bool has_together_rule(const RuleSet *rules, int vm)
{
    for (int n = 0; n < affinity_count_of(rules, vm); n++)
        if (rules->all[affinity_nth_of(rules, vm, n)].rule->type == RULE_TOGETHER)
            return true;
    return false;
}

MoveGroup move_group_make(Ledger *ledger, int vm, Cause cause, unsigned waivers)
{
    GArray *group = NULL;

    waivers &= allowed_waivers(cause);
    if (!ledger->vms[vm].stopped && has_together_rule(ledger->rules, vm)) {
        group = g_array_new(false, false, sizeof(int));
        affinity_group(ledger->rules, ledger->snapshot, vm, waivers, true, group);
        ledger->work += group->len - 1;
    }
    return make_group(ledger, vm, group, cause, waivers);
}

void move_group_clear(MoveGroup *group)
{
    g_clear_pointer(&group->vms, g_array_unref);
}

int move_group_members(const Ledger *ledger, const MoveGroup *group, int rule)
{
    int count = 0;

    for (int n = 0; n < group->count; n++)
        count += affinity_is_member(ledger->rules, rule, move_group_vm(group, n));
    return count;
}

static bool is_first_member(const Ledger *ledger, const MoveGroup *group, int n, int rule)
{
    for (int earlier = 0; earlier < n; earlier++)
        if (affinity_is_member(ledger->rules, rule, move_group_vm(group, earlier)))
            return false;
    return true;
}

/* A repeated action moves one VM of its group, and its soft rules were weighed when planned. */
static bool applies(const Ledger *ledger, const BoundRule *bound, int vm)
{
    if (ledger->vms[vm].stopped && !bound->allowed)
        return false;
    return !ledger->repeating || (bound->rule->hard && bound->rule->type != RULE_TOGETHER);
}

static unsigned waiver_for(const BoundRule *bound, const MoveGroup *group)
{
    bool violators = bound->allowed && group->from != NO_HOST && !bound->allowed[group->from];

    return violators && (group->waivers & WAIVE_STOPOVER) ? WAIVE_STOPOVER
                                                          : affinity_waiver(bound->rule);
}

static bool keeps_rules(const Ledger *ledger, const MoveGroup *group, int to, Fit *fit)
{
    const RuleSet *rules = ledger->rules;

    for (int n = 0; n < group->count; n++) {
        int vm = move_group_vm(group, n);

        for (int i = 0; i < affinity_count_of(rules, vm); i++) {
            int r = affinity_nth_of(rules, vm, i);
            const Rule *rule = rules->all[r].rule;

            if (!applies(ledger, &rules->all[r], vm) || !is_first_member(ledger, group, n, r))
                continue;

            int count = move_group_members(ledger, group, r);
            fit->violation_delta += affinity_delta(rules, r, count, group->from, to) *
                                    (rule->hard ? HARD_RULE_WEIGHT : 1);
            if (!affinity_rejects(rules, r, count, group->from, to))
                continue;
            if (!waive_or_refuse(group, waiver_for(&rules->all[r], group),
                                 (Refusal){.code = REFUSAL_RULE, .vm = vm, .host = to, .rule = r},
                                 fit))
                return false;
            if (fit->broken_rule < 0 || rule->hard)
                fit->broken_rule = r;
        }
    }
    return true;
}

static bool suits_policy(const Ledger *ledger, const MoveGroup *group, int to, Fit *fit)
{
    if (!ledger->policy || !ledger->policy->admits || ledger->repeating)
        return true;

    Refusal refusal = {.code = REFUSAL_POLICY, .vm = group->vm, .host = to};
    return ledger->policy->admits(ledger, group, to, &refusal) ||
           waive_or_refuse(group, WAIVE_POLICY, refusal, fit);
}

static bool can_run_all(Ledger *ledger, const MoveGroup *group, int to, Fit *fit)
{
    for (int n = 0; n < group->count; n++)
        if (!eligibility_can_run(ledger, move_group_vm(group, n), to, &fit->refusal))
            return false;
    return true;
}

static void fit_reset(Fit *fit)
{
    fit->refusal.code = REFUSAL_NONE;
    fit->waived = 0;
    fit->broken_rule = -1;
    fit->violation_delta = 0;
}

/* Checks that no eviction can fix come first, so that they are the reason given. */
bool ledger_would_fit(Ledger *ledger, const MoveGroup *group, int to, Fit *fit)
{
    ledger->work += group->count;
    fit_reset(fit);
    if (group->blocked.code)
        return refuse(&fit->refusal, group->blocked);
    if (to == group->from)
        return refuse(&fit->refusal,
                      (Refusal){.code = REFUSAL_ALREADY_THERE, .vm = group->vm, .host = to});
    if (!can_run_all(ledger, group, to, fit) ||
        (group->has_local_disks && !disk_space_admits(ledger, group, to, &fit->refusal)) ||
        (ledger->rules->count > 0 && !keeps_rules(ledger, group, to, fit)))
        return false;
    return ledger->vms[group->vm].stopped ||
           (capacity_admits(ledger, group, to, fit) && suits_policy(ledger, group, to, fit));
}

bool ledger_fits(Ledger *ledger, const MoveGroup *group, int to, Fit *fit)
{
    const LedgerHost *h = &ledger->hosts[to];
    bool too_soon = h->warming && group->from != NO_HOST && !is_urgent(ledger, group->cause);

    if (group->blocked.code || to == group->from || (h->state == HOST_UP && !too_soon))
        return ledger_would_fit(ledger, group, to, fit);
    fit_reset(fit);
    return refuse(&fit->refusal,
                  (Refusal){.code = h->state == HOST_UP ? REFUSAL_WARMING : REFUSAL_HOST_STATE,
                            .vm = group->vm,
                            .host = to});
}

static bool record_move(Ledger *ledger, const MoveGroup *group, int to, Refusal *refusal)
{
    Fit fit;

    if (!ledger_fits(ledger, group, to, &fit))
        return refuse(refusal, fit.refusal);
    for (int n = 0; n < group->count; n++) {
        ledger_record(ledger, &(Action){
                                  .type = group->from == NO_HOST ? ACTION_START : ACTION_MIGRATE,
                                  .cause = group->cause,
                                  .vm = move_group_vm(group, n),
                                  .from = group->from,
                                  .to = to,
                                  .waivers = fit.waived | (group->waivers & WAIVE_FAILOVER),
                              });

        Step *step = ledger_step(ledger, ledger_mark(ledger) - 1);
        step->broken_rule = fit.broken_rule;
        step->leader = n > 0 ? group->vm : NO_VM;
    }
    return true;
}

bool ledger_move(Ledger *ledger, int vm, int to, Cause cause, unsigned waivers, Refusal *refusal)
{
    g_auto(MoveGroup) group = move_group_make(ledger, vm, cause, waivers);

    return record_move(ledger, &group, to, refusal);
}

static bool may_change_power(const Ledger *ledger, int host, HostState from, Cause cause,
                             Refusal *refusal)
{
    const Host *given = &ledger->snapshot->hosts[host];
    const char *stay = from == HOST_UP ? given->stay_on : given->stay_off;
    RefusalCode code = REFUSAL_NONE;

    if (ledger->hosts[host].state != from)
        code = REFUSAL_HOST_STATE;
    else if (stay && from == HOST_OFF && cause != CAUSE_OPERATOR)
        code = REFUSAL_STAY_OFF; /* first, since no setting would bring back a fenced host */
    else if (!ledger->settings->power.enabled && cause != CAUSE_OPERATOR)
        code = REFUSAL_POWER_DISABLED;
    else if (!given->spec->can_power)
        code = REFUSAL_NO_POWER_CONTROL;
    else if (given->booting)
        code = REFUSAL_BOOTING;
    else if (stay && cause != CAUSE_OPERATOR)
        code = REFUSAL_STAY_ON;
    else if (is_quiet_for(ledger, cause) && cause != CAUSE_PLACEMENT)
        code = REFUSAL_QUIET;
    else
        return true;
    return refuse(refusal, (Refusal){.code = code, .vm = NO_VM, .host = host, .text = stay});
}

bool ledger_may_power_on(const Ledger *ledger, int host, Cause cause, Refusal *refusal)
{
    return may_change_power(ledger, host, HOST_OFF, cause, refusal);
}

/* A host that is still booting may fail to come up, so it does not count towards a minimum. */
static bool keeps_minimum(const Ledger *ledger, int host, const HostSelector *among, int minimum)
{
    const Host *hosts = ledger->snapshot->hosts;
    int others = 0;

    if (minimum == 0 || (among && !host_selector_matches(among, hosts[host].spec)))
        return true;
    for (int other = 0; other < ledger->host_count && others < minimum; other++)
        others += other != host && ledger->hosts[other].state == HOST_UP && !hosts[other].booting &&
                  (!among || host_selector_matches(among, hosts[other].spec));
    return others >= minimum;
}

bool ledger_may_power_off(const Ledger *ledger, int host, Cause cause, Refusal *refusal)
{
    const LedgerHost *h = &ledger->hosts[host];
    const Settings *settings = ledger->settings;

    if (!may_change_power(ledger, host, HOST_UP, cause, refusal))
        return false;
    if (h->warming && !ledger->by_operator)
        return refuse(refusal, (Refusal){.code = REFUSAL_WARMING, .vm = NO_VM, .host = host});
    if (h->stopped_count > 0)
        return refuse(refusal, (Refusal){.code = REFUSAL_DEFINITIONS,
                                         .vm = NO_VM,
                                         .host = host,
                                         .need = h->stopped_count});
    if (!keeps_minimum(ledger, host, NULL, settings->power.min_hosts_on))
        return refuse(refusal, (Refusal){.code = REFUSAL_MIN_HOSTS,
                                         .vm = NO_VM,
                                         .host = host,
                                         .need = settings->power.min_hosts_on});
    for (guint i = 0; i < settings->groups->len; i++) {
        const HostGroup *group = settings->groups->pdata[i];

        if (!keeps_minimum(ledger, host, &group->hosts, group->min_hosts_on))
            return refuse(refusal, (Refusal){.code = REFUSAL_MIN_HOSTS,
                                             .vm = NO_VM,
                                             .host = host,
                                             .need = group->min_hosts_on,
                                             .text = group->name});
    }
    return true;
}

static void record_power_action(Ledger *ledger, ActionType type, int host, Cause cause)
{
    ledger_record(
        ledger, &(Action){.type = type, .cause = cause, .vm = NO_VM, .from = NO_HOST, .to = host});
}

bool ledger_power_on(Ledger *ledger, int host, Cause cause, Refusal *refusal)
{
    if (!ledger_may_power_on(ledger, host, cause, refusal))
        return false;
    record_power_action(ledger, ACTION_POWER_ON, host, cause);
    return true;
}

bool ledger_power_off(Ledger *ledger, int host, Cause cause, Refusal *refusal)
{
    const LedgerHost *h = &ledger->hosts[host];
    Mark mark = ledger_mark(ledger);

    if (!ledger_may_power_off(ledger, host, cause, refusal))
        return false;
    if (h->vm_count + h->leaving_count > 0)
        return refuse(refusal, (Refusal){.code = REFUSAL_NOT_EMPTY,
                                         .vm = h->first_vm,
                                         .host = host,
                                         .need = h->vm_count + h->leaving_count});
    record_power_action(ledger, ACTION_POWER_OFF, host, cause);
    if (ledger_has_failover(ledger))
        return true;
    ledger_undo(ledger, mark);
    return refuse(refusal, (Refusal){.code = REFUSAL_FAILOVER, .vm = NO_VM, .host = host});
}

static bool repeat_action(Ledger *ledger, const Action *action, Refusal *refusal)
{
    if (action_kinds[action->type].power == POWER_CHANGE_ON)
        return ledger_power_on(ledger, action->to, action->cause, refusal);
    if (action_kinds[action->type].power == POWER_CHANGE_OFF)
        return ledger_power_off(ledger, action->to, action->cause, refusal);
    g_assert(action_kinds[action->type].has_vm);
    if (ledger->vms[action->vm].host != action->from && !ledger->vms[action->vm].in_flight)
        return refuse(refusal,
                      (Refusal){.code = REFUSAL_ELSEWHERE, .vm = action->vm, .host = action->from});

    g_auto(MoveGroup) group = make_group(ledger, action->vm, NULL, action->cause,
                                         action->waivers & allowed_waivers(action->cause));
    return record_move(ledger, &group, action->to, refusal);
}

/* Cooldowns, quiet hours and max_moves were weighed in the plan, so skip them as for an order. */
bool ledger_repeat(Ledger *ledger, const Action *action, Refusal *refusal)
{
    bool by_operator = ledger->by_operator;

    ledger->by_operator = ledger->repeating = true;
    bool done = repeat_action(ledger, action, refusal);
    ledger->repeating = false;
    ledger->by_operator = by_operator;
    return done;
}
