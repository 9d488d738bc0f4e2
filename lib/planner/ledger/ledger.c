/* Fills in the ledger, and records, undoes and commits steps. checks.c decides what is allowed. */
#include "planner/ledger/ledger.h"

#include "planner/ledger/budget.h"
#include "planner/ledger/disk_space.h"
#include "planner/ledger/failover.h"
#include "planner/ledger/ledger_private.h"
#include "planner/ledger/policy.h"
#include "planner/ledger/priority.h"

#include <limits.h>
#include <string.h>

/* While N+1 capacity is lacking, commits check for its return only up to this much work. */
#define FAILOVER_WATCH_WORK 2000000

/* A pooled VM on a host with no pool for it uses ordinary memory until it leaves. */
static void count_memory(Ledger *ledger, int vm, int host, int sign)
{
    const LedgerVm *v = &ledger->vms[vm];
    LedgerPool *pool = v->pooled ? ledger_pool(ledger, vm, host) : NULL;

    if (pool) {
        pool->free_bytes -= sign * v->memory_bytes;
        return;
    }
    ledger->hosts[host].allocated_bytes += sign * v->memory_bytes;
    if (v->pooled)
        ledger->hosts[host].used[RESOURCE_MEMORY] += (double)(sign * v->memory_bytes);
}

static void link_vm(Ledger *ledger, int vm, int host)
{
    LedgerVm *v = &ledger->vms[vm];
    LedgerHost *h = &ledger->hosts[host];

    v->previous = NO_VM;
    v->next = h->first_vm;
    if (v->next != NO_VM)
        ledger->vms[v->next].previous = vm;
    h->first_vm = vm;
    h->vm_count++;
    h->vcpus += v->vcpus;
    count_memory(ledger, vm, host, 1);
    for (Resource r = 0; r < RESOURCE_COUNT; r++)
        h->used[r] += v->demand[r];
}

static void unlink_vm(Ledger *ledger, int vm, int host)
{
    const LedgerVm *v = &ledger->vms[vm];
    LedgerHost *h = &ledger->hosts[host];

    if (v->previous == NO_VM)
        h->first_vm = v->next;
    else
        ledger->vms[v->previous].next = v->next;
    if (v->next != NO_VM)
        ledger->vms[v->next].previous = v->previous;
    h->vm_count--;
    h->vcpus -= v->vcpus;
    count_memory(ledger, vm, host, -1);
    for (Resource r = 0; r < RESOURCE_COUNT; r++)
        h->used[r] = MAX(h->used[r] - v->demand[r], 0);
}

static void put_vm(Ledger *ledger, int vm, int to)
{
    LedgerVm *v = &ledger->vms[vm];
    int from = v->host;

    v->host = to;
    if (v->stopped) {
        if (from != NO_HOST)
            ledger->hosts[from].stopped_count--;
        if (to != NO_HOST)
            ledger->hosts[to].stopped_count++;
        return;
    }
    if (from != NO_HOST)
        unlink_vm(ledger, vm, from);
    if (to != NO_HOST)
        link_vm(ledger, vm, to);
    if (ledger->rules->count > 0)
        affinity_put(ledger->rules, vm, to);
}

static void hold_source(Ledger *ledger, int vm, int source)
{
    LedgerVm *v = &ledger->vms[vm];

    v->in_flight = true;
    v->source = source;
    if (source == NO_HOST)
        return;
    ledger->hosts[source].leaving_count++;
    if (v->stopped)
        return;

    LedgerHost *h = &ledger->hosts[source];
    LedgerPool *pool = ledger_pool(ledger, vm, source);

    if (pool) {
        pool->leaving_bytes += v->memory_bytes;
    } else {
        h->leaving_allocated_bytes += v->memory_bytes;
        h->leaving_used_bytes += v->pooled ? (double)v->memory_bytes : v->demand[RESOURCE_MEMORY];
    }
    if (v->pinned)
        g_array_append_val(ledger->pinned_in_flight, vm);
    affinity_note_departure(ledger->rules, vm, source);
}

static void init_host(Ledger *ledger, int host)
{
    const Host *given = &ledger->snapshot->hosts[host];
    const HostSpec *spec = given->spec;
    LedgerHost *h = &ledger->hosts[host];

    *h = (LedgerHost){
        .state = given->state,
        .warming = given->warming && given->state != HOST_OFF,
        .cpus = spec->cpus,
        .thresholds = settings_thresholds(ledger->settings, spec),
        .allocatable_bytes = host_allocatable_bytes(spec, ledger->settings->memory_overcommit),
        .first_vm = NO_VM,
    };
    for (Resource r = 0; r < RESOURCE_COUNT; r++)
        h->capacity[r] = resources[r].capacity(spec);
    h->capacity[RESOURCE_MEMORY] = (double)host_ordinary_bytes(spec);
    h->used[RESOURCE_CPU] = given->cpu_other;
    h->used[RESOURCE_MEMORY] = (double)given->memory_other_bytes;
    ledger->up_count += h->state == HOST_UP;
}

static void init_pools(Ledger *ledger)
{
    GArray *pools = g_array_new(false, false, sizeof(LedgerPool));

    for (int host = 0; host < ledger->host_count; host++) {
        const HostFacts *facts = ledger->snapshot->hosts[host].spec->facts;
        guint count = hugepages_total_bytes(facts) > 0 ? facts->hugepages->len : 0;

        ledger->hosts[host].first_pool = (int)pools->len;
        for (guint n = 0; n < count; n++) {
            int64_t bytes = g_array_index(facts->hugepages, HugepagePool, n).total_bytes;
            LedgerPool pool = {.total_bytes = bytes, .free_bytes = bytes};

            g_array_append_val(pools, pool);
        }
    }
    ledger->pool_count = (int)pools->len;
    ledger->pools = (LedgerPool *)(void *)g_array_free(pools, pools->len == 0);
}

static void init_vm(Ledger *ledger, int vm)
{
    const Vm *given = &ledger->snapshot->vms[vm];
    bool in_flight = given->migrating_to != NO_HOST;
    const VmNeeds *needs = &given->spec->needs;
    bool pooled = ledger->pools && needs->hugepage_bytes != 0;

    ledger->vms[vm] = (LedgerVm){
        .host = NO_HOST,
        .source = NO_HOST,
        .vcpus = given->spec->vcpus,
        .memory_bytes = given->spec->memory_bytes,
        .stopped = given->state == VM_STOPPED,
        .wants_hugepages = needs->hugepage_bytes != 0,
        .pooled = pooled,
        .pinned = needs->pinned && given->state != VM_STOPPED,
    };
    for (Resource r = 0; r < RESOURCE_COUNT; r++)
        ledger->vms[vm].demand[r] = resources[r].demand(given);
    if (pooled)
        ledger->vms[vm].demand[RESOURCE_MEMORY] = 0;
    ledger->min_cpus = MAX(ledger->min_cpus, needs->min_cpus);
    ledger->has_bound_vms |= needs->bound_strictly;
    ledger->pinned_count += ledger->vms[vm].pinned;
    put_vm(ledger, vm, in_flight ? given->migrating_to : given->host);
    if (in_flight) {
        hold_source(ledger, vm, given->host);
        disk_space_count(ledger, vm, given->migrating_to, 1);
    }

    /* A VM whose migration has an unknown outcome may never leave, so it keeps its vCPUs. */
    if (in_flight && given->frozen && given->host != NO_HOST && given->state != VM_STOPPED)
        ledger->hosts[given->host].vcpus += given->spec->vcpus;
}

void ledger_step_clear(void *step)
{
    g_free(((Step *)step)->action.reason);
}

Ledger *ledger_new(const Snapshot *snapshot, const Policy *policy, Plan *plan)
{
    Ledger *ledger = g_new(Ledger, 1);
    int max_moves = snapshot->settings->max_moves;

    *ledger = (Ledger){
        .snapshot = snapshot,
        .settings = snapshot->settings,
        .policy = policy,
        .params =
            policy ? policy_params_find(snapshot->settings->policy_params, policy->name) : NULL,
        .plan = plan,
        .hosts = g_new(LedgerHost, snapshot->host_count),
        .host_count = snapshot->host_count,
        .vms = g_new(LedgerVm, snapshot->vm_count),
        .vm_count = snapshot->vm_count,
        .rules = affinity_new(snapshot),
        .priorities = priority_levels(snapshot),
        .pinned_in_flight = g_array_new(false, false, sizeof(int)),
        .last_target = snapshot->last_target,
        .moves_left = max_moves == NO_LIMIT ? INT_MAX : max_moves,
        .steps = g_array_new(false, false, sizeof(Step)),
    };
    g_array_set_clear_func(ledger->steps, ledger_step_clear);
    budget_renew(ledger);
    for (int host = 0; host < ledger->host_count; host++)
        init_host(ledger, host);
    init_pools(ledger);
    disk_space_init(ledger);
    for (int vm = 0; vm < ledger->vm_count; vm++)
        init_vm(ledger, vm);
    if (policy)
        ledger->failover_held = ledger_has_failover(ledger);
    if (policy && policy->open)
        ledger->state = policy->open(ledger);
    return ledger;
}

void ledger_free(Ledger *ledger)
{
    if (ledger->policy && ledger->policy->close)
        ledger->policy->close(ledger->state);
    g_clear_pointer(&ledger->failover, failover_free);
    affinity_free(ledger->rules);
    g_array_unref(ledger->steps);
    g_array_unref(ledger->pinned_in_flight);
    g_free(ledger->pools);
    g_free(ledger->copied_bytes);
    g_free(ledger->name_conflicts);
    g_free(ledger->hosts);
    g_free(ledger->vms);
    g_free(ledger);
}

static int compare_sizes(const void *left, const void *right, void *data)
{
    const LedgerVm *vms = data;
    int a = *(const int *)left, b = *(const int *)right;

    if (vms[a].memory_bytes != vms[b].memory_bytes)
        return vms[a].memory_bytes > vms[b].memory_bytes ? -1 : 1;
    if (vms[a].demand[RESOURCE_CPU] != vms[b].demand[RESOURCE_CPU])
        return vms[a].demand[RESOURCE_CPU] > vms[b].demand[RESOURCE_CPU] ? -1 : 1;
    return a - b;
}

void ledger_sort_by_size(const Ledger *ledger, GArray *vms)
{
    g_array_sort_with_data(vms, compare_sizes, ledger->vms);
}

GArray *ledger_residents(const Ledger *ledger, int host)
{
    GArray *vms = g_array_sized_new(false, false, sizeof(int), ledger->hosts[host].vm_count);

    LEDGER_EACH_VM (ledger, host, vm)
        g_array_append_val(vms, vm);
    ledger_sort_by_size(ledger, vms);
    return vms;
}

double ledger_excess(const Ledger *ledger, int host)
{
    const LedgerHost *h = &ledger->hosts[host];
    double excess = 0;

    for (Resource r = 0; r < RESOURCE_COUNT; r++) {
        double high = h->thresholds.of[r].high;

        if (h->capacity[r] > 0 && h->used[r] > (high + LOAD_EPSILON) * h->capacity[r])
            excess += h->used[r] / h->capacity[r] - high;
    }
    return excess;
}

Resource ledger_scarcest(const Ledger *ledger, int host)
{
    const LedgerHost *h = &ledger->hosts[host];
    Resource scarcest = RESOURCE_CPU;
    double worst = -INFINITY;

    for (Resource r = 0; r < RESOURCE_COUNT; r++) {
        double above = ledger_load(ledger, host, r) - h->thresholds.of[r].high;

        if (h->capacity[r] > 0 && above > worst) {
            worst = above;
            scarcest = r;
        }
    }
    return scarcest;
}

bool ledger_is_underloaded(const Ledger *ledger, int host)
{
    const LedgerHost *h = &ledger->hosts[host];

    for (Resource r = 0; r < RESOURCE_COUNT; r++)
        if (h->capacity[r] > 0 &&
            h->used[r] >= (h->thresholds.of[r].low - LOAD_EPSILON) * h->capacity[r])
            return false;
    return true;
}

HostLoad ledger_host_load(const Ledger *ledger, int host)
{
    const LedgerHost *h = &ledger->hosts[host];
    HostLoad load = {0};

    if (h->state == HOST_OFF)
        return load;
    for (Resource r = 0; r < RESOURCE_COUNT; r++)
        load.of[r] = ledger_load(ledger, host, r);
    if (h->allocatable_bytes > 0)
        load.allocated = (double)h->allocated_bytes / (double)h->allocatable_bytes;
    return load;
}

static void notify_move(Ledger *ledger, int vm, int from, int to)
{
    if (ledger->vms[vm].stopped)
        return;
    if (ledger->failover) {
        failover_note_host(ledger->failover, from);
        failover_note_host(ledger->failover, to);
        failover_note_vm(ledger->failover, vm);
    }
    if (ledger->policy && ledger->policy->moved)
        ledger->policy->moved(ledger, vm, from, to);
}

static void set_power(Ledger *ledger, int host, bool on)
{
    ledger->hosts[host].state = on ? HOST_UP : HOST_OFF;
    ledger->up_count += on ? 1 : -1;
    if (ledger->failover)
        failover_note_host(ledger->failover, host);
}

void ledger_record(Ledger *ledger, const Action *action)
{
    const ActionKind *kind = &action_kinds[action->type];
    Step step = {
        .action = *action,
        .opens_batch = ledger->batch_ended || ledger_mark(ledger) == ledger->committed,
        .broken_rule = -1,
        .leader = NO_VM,
        .serves = NO_VM,
        .last_target = ledger->last_target,
    };

    step.action.reason = g_strdup(action->reason);
    memcpy(step.to_used, ledger->hosts[action->to].used, sizeof step.to_used);
    if (kind->has_source)
        memcpy(step.from_used, ledger->hosts[action->from].used, sizeof step.from_used);
    g_array_append_val(ledger->steps, step);
    ledger->batch_ended = false;

    if (kind->power != POWER_CHANGE_NONE) {
        ledger->hosts[action->to].power_actions++;
        set_power(ledger, action->to, kind->power == POWER_CHANGE_ON);
        return;
    }
    ledger->vms[action->vm].moves++;
    ledger->moves_left -= action->type == ACTION_MIGRATE;
    ledger->last_target = action->to;
    put_vm(ledger, action->vm, action->to);
    disk_space_count(ledger, action->vm, action->to, 1);
    notify_move(ledger, action->vm, action->from, action->to);
}

static void undo_step(Ledger *ledger, const Step *step)
{
    const Action *action = &step->action;
    const ActionKind *kind = &action_kinds[action->type];

    ledger->batch_ended = step->opens_batch;
    if (kind->power != POWER_CHANGE_NONE) {
        ledger->hosts[action->to].power_actions--;
        set_power(ledger, action->to, kind->power != POWER_CHANGE_ON);
        return;
    }
    ledger->vms[action->vm].moves--;
    ledger->moves_left += action->type == ACTION_MIGRATE;
    ledger->last_target = step->last_target;
    put_vm(ledger, action->vm, action->from);
    disk_space_count(ledger, action->vm, action->to, -1);

    /* Subtracting would leave rounding errors behind. */
    memcpy(ledger->hosts[action->to].used, step->to_used, sizeof step->to_used);
    if (kind->has_source)
        memcpy(ledger->hosts[action->from].used, step->from_used, sizeof step->from_used);
    notify_move(ledger, action->vm, action->to, action->from);
}

void ledger_undo(Ledger *ledger, Mark mark)
{
    g_assert(mark >= ledger->committed);
    for (int n = ledger_mark(ledger) - 1; n >= mark; n--) {
        undo_step(ledger, ledger_step(ledger, n));
        g_array_set_size(ledger->steps, n);
    }
}

void ledger_rewind(Ledger *ledger, Mark mark)
{
    ledger->committed = mark;
    ledger_undo(ledger, mark);
    ledger->failover_held = ledger_has_failover(ledger);
}

void ledger_leave_in_flight(Ledger *ledger)
{
    const Action *action = &ledger_step(ledger, ledger_mark(ledger) - 1)->action;

    hold_source(ledger, action->vm, action->from);
}

void ledger_end_batch(Ledger *ledger)
{
    ledger->batch_ended = true;
}

bool ledger_has_failover(Ledger *ledger)
{
    int losses = ledger->settings->failover;

    return losses == 0 || failover_holds(failover_of(ledger), losses);
}

bool ledger_keeps_failover(Ledger *ledger)
{
    return !ledger->failover_held || ledger_has_failover(ledger);
}

/* A power-off must leave N+1 capacity, even if there was none before. */
static bool must_have_failover(const Ledger *ledger)
{
    for (int n = ledger->committed; n < ledger_mark(ledger); n++) {
        const Action *action = &ledger_step(ledger, n)->action;

        if (action_kinds[action->type].power == POWER_CHANGE_OFF ||
            (ledger->failover_held && action_kinds[action->type].has_vm &&
             !(action->waivers & WAIVE_FAILOVER)))
            return true;
    }
    return false;
}

bool ledger_commit_steps(Ledger *ledger)
{
    if (ledger_mark(ledger) == ledger->committed)
        return true;

    bool required = must_have_failover(ledger);
    bool worth_asking = required || ledger->failover_held || !ledger->failover ||
                        failover_work(ledger->failover) < FAILOVER_WATCH_WORK;
    bool held = worth_asking && ledger_has_failover(ledger);

    if (required && !held) {
        ledger_undo(ledger, ledger->committed);
        return false;
    }

    /* N+1 capacity that is only unproved may still exist, so later steps must still keep it. */
    if (!held && ledger->failover_held)
        held = failover_shortfall(ledger->failover)->kind == SHORTFALL_UNPROVED;
    for (int n = ledger->committed; n < ledger_mark(ledger); n++)
        ledger_step(ledger, n)->costs_failover = ledger->failover_held && !held;
    ledger->failover_held = held;
    ledger->committed = ledger_mark(ledger);
    return true;
}

bool ledger_commit(Ledger *ledger, const char *format, ...)
{
    Mark first = ledger->committed;
    va_list arguments;

    if (!ledger_commit_steps(ledger))
        return false;
    va_start(arguments, format);
    g_autofree char *reason = g_strdup_vprintf(format, arguments);
    va_end(arguments);

    for (int n = first; n < ledger_mark(ledger); n++)
        if (!ledger_step(ledger, n)->action.reason)
            ledger_step(ledger, n)->action.reason = g_strdup(reason);
    return true;
}

void ledger_report(Ledger *ledger, Unresolved item, const char *subject, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    item.reason = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    item.subject = g_strdup(subject);
    g_array_append_val(ledger->plan->unresolved, item);
}
