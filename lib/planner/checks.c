/* What the ledger lets a VM or a host do, and the only ways to have it done. */
#include "planner/capacity.h"
#include "planner/eligibility.h"
#include "planner/ledger_private.h"
#include "planner/policy.h"

/* In Fit.strain, one breach of a hard rule outweighs any number of soft ones. */
#define HARD_RULE_WEIGHT (INT64_C(1) << 24)

static unsigned rightful_waivers(Cause cause)
{
    switch (cause) {
    case CAUSE_DRAIN:
        return ~(unsigned)WAIVE_STOPOVER;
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

static bool is_pressing(const Ledger *ledger, Cause cause)
{
    return ledger->by_operator || cause == CAUSE_DRAIN || cause == CAUSE_RULE;
}

static bool is_quiet_for(const Ledger *ledger, Cause cause)
{
    return ledger->snapshot->quiet && !ledger->by_operator && cause != CAUSE_DRAIN;
}

static bool may_leave(const Ledger *ledger, int vm, Cause cause, Refusal *refusal)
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
    else if (given->cooldown_ms > 0 && !is_pressing(ledger, cause))
        code = REFUSAL_COOLDOWN;
    else if (source->warming && !is_pressing(ledger, cause))
        code = REFUSAL_WARMING;
    else if (is_quiet_for(ledger, cause))
        code = REFUSAL_QUIET;
    else
        return true;
    return refuse(refusal, (Refusal){.code = code, .vm = vm, .host = from, .text = given->frozen});
}

bool ledger_may_leave(const Ledger *ledger, int vm, Cause cause)
{
    return may_leave(ledger, vm, cause, NULL);
}

static Cargo make_cargo(Ledger *ledger, int vm, GArray *group, Cause cause, unsigned waivers)
{
    Cargo cargo = {
        .vm = vm,
        .from = ledger->vms[vm].host,
        .count = group ? (int)group->len : 1,
        .group = group,
        .cause = cause,
        .waivers = waivers,
    };

    for (int n = 0; n < cargo.count; n++) {
        const LedgerVm *v = &ledger->vms[cargo_vm(&cargo, n)];

        if (!cargo.stuck.code)
            may_leave(ledger, cargo_vm(&cargo, n), cause, &cargo.stuck);
        if (v->stopped)
            continue;
        cargo.memory_bytes += v->memory_bytes;
        cargo.ordinary_bytes += v->pooled ? 0 : v->memory_bytes;
        cargo.wants_hugepages |= v->wants_hugepages;
        cargo.vcpus += v->vcpus;
        for (Resource r = 0; r < RESOURCE_COUNT; r++)
            cargo.demand[r] += v->demand[r];
    }
    if (!cargo.stuck.code && cargo.from != NO_HOST && cargo.count > ledger->moves_left &&
        !ledger->by_operator)
        cargo.stuck = (Refusal){.code = REFUSAL_MAX_MOVES, .vm = vm, .host = cargo.from};
    return cargo;
}

static bool has_together_rule(const RuleSet *rules, int vm)
{
    for (int n = 0; n < rules_count_of(rules, vm); n++)
        if (rules->all[rules_nth_of(rules, vm, n)].rule->type == RULE_TOGETHER)
            return true;
    return false;
}

Cargo ledger_cargo(Ledger *ledger, int vm, Cause cause, unsigned waivers)
{
    GArray *group = NULL;

    waivers &= rightful_waivers(cause);
    if (!ledger->vms[vm].stopped && has_together_rule(ledger->rules, vm)) {
        group = g_array_new(false, false, sizeof(int));
        rules_group(ledger->rules, ledger->snapshot, vm, waivers, true, group);
        ledger->work += group->len - 1;
    }
    return make_cargo(ledger, vm, group, cause, waivers);
}

void cargo_clear(Cargo *cargo)
{
    g_clear_pointer(&cargo->group, g_array_unref);
}

int cargo_members(const Ledger *ledger, const Cargo *cargo, int rule)
{
    int count = 0;

    for (int n = 0; n < cargo->count; n++)
        count += rules_bind(ledger->rules, rule, cargo_vm(cargo, n));
    return count;
}

static bool is_first_member(const Ledger *ledger, const Cargo *cargo, int n, int rule)
{
    for (int earlier = 0; earlier < n; earlier++)
        if (rules_bind(ledger->rules, rule, cargo_vm(cargo, earlier)))
            return false;
    return true;
}

/* A repeated action is one step of a group's move, and its soft rules were weighed when planned. */
static bool applies(const Ledger *ledger, const BoundRule *bound, int vm)
{
    if (ledger->vms[vm].stopped && !bound->allowed)
        return false;
    return !ledger->repeating || (bound->rule->hard && bound->rule->type != RULE_TOGETHER);
}

static unsigned waiver_for(const BoundRule *bound, const Cargo *cargo)
{
    bool strays = bound->allowed && cargo->from != NO_HOST && !bound->allowed[cargo->from];

    return strays && (cargo->waivers & WAIVE_STOPOVER) ? WAIVE_STOPOVER : rules_waiver(bound->rule);
}

static bool keeps_rules(const Ledger *ledger, const Cargo *cargo, int to, Fit *fit)
{
    const RuleSet *rules = ledger->rules;

    for (int n = 0; n < cargo->count; n++) {
        int vm = cargo_vm(cargo, n);

        for (int i = 0; i < rules_count_of(rules, vm); i++) {
            int r = rules_nth_of(rules, vm, i);
            const Rule *rule = rules->all[r].rule;

            if (!applies(ledger, &rules->all[r], vm) || !is_first_member(ledger, cargo, n, r))
                continue;

            int count = cargo_members(ledger, cargo, r);
            fit->strain += rules_change(rules, r, count, cargo->from, to) *
                           (rule->hard ? HARD_RULE_WEIGHT : 1);
            if (!rules_object(rules, r, count, cargo->from, to))
                continue;
            if (!gives_way(cargo, waiver_for(&rules->all[r], cargo),
                           (Refusal){.code = REFUSAL_RULE, .vm = vm, .host = to, .rule = r}, fit))
                return false;
            if (fit->broken_rule < 0 || rule->hard)
                fit->broken_rule = r;
        }
    }
    return true;
}

static bool suits_policy(const Ledger *ledger, const Cargo *cargo, int to, Fit *fit)
{
    if (!ledger->policy || !ledger->policy->admits || ledger->repeating)
        return true;

    Refusal refusal = {.code = REFUSAL_POLICY, .vm = cargo->vm, .host = to};
    return ledger->policy->admits(ledger, cargo, to, &refusal) ||
           gives_way(cargo, WAIVE_POLICY, refusal, fit);
}

static bool can_run_all(Ledger *ledger, const Cargo *cargo, int to, Fit *fit)
{
    for (int n = 0; n < cargo->count; n++)
        if (!eligibility_can_run(ledger, cargo_vm(cargo, n), to, &fit->refusal))
            return false;
    return true;
}

static void fit_reset(Fit *fit)
{
    fit->refusal.code = REFUSAL_NONE;
    fit->waived = 0;
    fit->broken_rule = -1;
    fit->strain = 0;
}

/* What no eviction can cure is checked first, so that it is the reason given. */
bool ledger_would_fit(Ledger *ledger, const Cargo *cargo, int to, Fit *fit)
{
    ledger->work += cargo->count;
    fit_reset(fit);
    if (cargo->stuck.code)
        return refuse(&fit->refusal, cargo->stuck);
    if (to == cargo->from)
        return refuse(&fit->refusal,
                      (Refusal){.code = REFUSAL_ALREADY_THERE, .vm = cargo->vm, .host = to});
    if (!can_run_all(ledger, cargo, to, fit) ||
        (ledger->rules->count > 0 && !keeps_rules(ledger, cargo, to, fit)))
        return false;
    return ledger->vms[cargo->vm].stopped ||
           (capacity_admits(ledger, cargo, to, fit) && suits_policy(ledger, cargo, to, fit));
}

bool ledger_fits(Ledger *ledger, const Cargo *cargo, int to, Fit *fit)
{
    const LedgerHost *h = &ledger->hosts[to];
    bool too_soon = h->warming && cargo->from != NO_HOST && !is_pressing(ledger, cargo->cause);

    if (cargo->stuck.code || to == cargo->from || (h->state == HOST_UP && !too_soon))
        return ledger_would_fit(ledger, cargo, to, fit);
    fit_reset(fit);
    return refuse(&fit->refusal,
                  (Refusal){.code = h->state == HOST_UP ? REFUSAL_WARMING : REFUSAL_HOST_STATE,
                            .vm = cargo->vm,
                            .host = to});
}

static bool carry(Ledger *ledger, const Cargo *cargo, int to, Refusal *refusal)
{
    Fit fit;

    if (!ledger_fits(ledger, cargo, to, &fit))
        return refuse(refusal, fit.refusal);
    for (int n = 0; n < cargo->count; n++) {
        ledger_record(ledger, &(Action){
                                  .type = cargo->from == NO_HOST ? ACTION_START : ACTION_MIGRATE,
                                  .cause = cargo->cause,
                                  .vm = cargo_vm(cargo, n),
                                  .from = cargo->from,
                                  .to = to,
                                  .waivers = fit.waived | (cargo->waivers & WAIVE_FAILOVER),
                              });

        Step *step = ledger_step(ledger, ledger_mark(ledger) - 1);
        step->broken_rule = fit.broken_rule;
        step->leader = n > 0 ? cargo->vm : NO_VM;
    }
    return true;
}

bool ledger_move(Ledger *ledger, int vm, int to, Cause cause, unsigned waivers, Refusal *refusal)
{
    g_auto(Cargo) cargo = ledger_cargo(ledger, vm, cause, waivers);

    return carry(ledger, &cargo, to, refusal);
}

static bool may_switch(const Ledger *ledger, int host, HostState from, Cause cause,
                       Refusal *refusal)
{
    const Host *given = &ledger->snapshot->hosts[host];
    const char *stay = from == HOST_UP ? given->stay_on : given->stay_off;
    RefusalCode code = REFUSAL_NONE;

    if (ledger->hosts[host].state != from)
        code = REFUSAL_HOST_STATE;
    else if (!ledger->settings->power.enabled && cause != CAUSE_OPERATOR)
        code = REFUSAL_POWER_DISABLED;
    else if (!given->spec->can_power)
        code = REFUSAL_NO_POWER_CONTROL;
    else if (given->booting)
        code = REFUSAL_BOOTING;
    else if (stay && cause != CAUSE_OPERATOR)
        code = from == HOST_UP ? REFUSAL_STAY_ON : REFUSAL_STAY_OFF;
    else if (is_quiet_for(ledger, cause) && cause != CAUSE_PLACEMENT)
        code = REFUSAL_QUIET;
    else
        return true;
    return refuse(refusal, (Refusal){.code = code, .vm = NO_VM, .host = host, .text = stay});
}

bool ledger_may_wake(const Ledger *ledger, int host, Cause cause, Refusal *refusal)
{
    return may_switch(ledger, host, HOST_OFF, cause, refusal);
}

/* A host that is still booting may yet fail to, so it makes up no minimum. */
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

bool ledger_may_switch_off(const Ledger *ledger, int host, Cause cause, Refusal *refusal)
{
    const LedgerHost *h = &ledger->hosts[host];
    const Settings *settings = ledger->settings;

    if (!may_switch(ledger, host, HOST_UP, cause, refusal))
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

static void record_switch(Ledger *ledger, ActionType type, int host, Cause cause)
{
    ledger_record(
        ledger, &(Action){.type = type, .cause = cause, .vm = NO_VM, .from = NO_HOST, .to = host});
}

bool ledger_wake(Ledger *ledger, int host, Cause cause, Refusal *refusal)
{
    if (!ledger_may_wake(ledger, host, cause, refusal))
        return false;
    record_switch(ledger, ACTION_POWER_ON, host, cause);
    return true;
}

bool ledger_switch_off(Ledger *ledger, int host, Cause cause, Refusal *refusal)
{
    const LedgerHost *h = &ledger->hosts[host];
    Mark mark = ledger_mark(ledger);

    if (!ledger_may_switch_off(ledger, host, cause, refusal))
        return false;
    if (h->vm_count + h->leaving_count > 0)
        return refuse(refusal, (Refusal){.code = REFUSAL_NOT_EMPTY,
                                         .vm = h->first_vm,
                                         .host = host,
                                         .need = h->vm_count + h->leaving_count});
    record_switch(ledger, ACTION_POWER_OFF, host, cause);
    if (ledger_has_failover(ledger))
        return true;
    ledger_undo(ledger, mark);
    return refuse(refusal, (Refusal){.code = REFUSAL_FAILOVER, .vm = NO_VM, .host = host});
}

static bool repeat_action(Ledger *ledger, const Action *action, Refusal *refusal)
{
    if (action->type == ACTION_POWER_ON)
        return ledger_wake(ledger, action->to, action->cause, refusal);
    if (action->type == ACTION_POWER_OFF)
        return ledger_switch_off(ledger, action->to, action->cause, refusal);
    if (ledger->vms[action->vm].host != action->from && !ledger->vms[action->vm].in_flight)
        return refuse(refusal,
                      (Refusal){.code = REFUSAL_ELSEWHERE, .vm = action->vm, .host = action->from});

    g_auto(Cargo) cargo = make_cargo(ledger, action->vm, NULL, action->cause,
                                     action->waivers & rightful_waivers(action->cause));
    return carry(ledger, &cargo, action->to, refusal);
}

bool ledger_repeat(Ledger *ledger, const Action *action, Refusal *refusal)
{
    bool by_operator = ledger->by_operator;

    ledger->by_operator = ledger->repeating = true;
    bool done = repeat_action(ledger, action, refusal);
    ledger->repeating = false;
    ledger->by_operator = by_operator;
    return done;
}
