#include "tests/unit/planner_world.h"

#include "codec/cluster_file.h"
#include "codec/plan_json.h"
#include "model/cpu_set.h"
#include "tests/unit/suite.h"

#include <stdio.h>

#define MOST_VMS 64

int world_at(const Snapshot *world, int vm)
{
    const Vm *v = &world->vms[vm];

    if (v->state == VM_STOPPED)
        return NO_HOST;
    return v->migrating_to != NO_HOST ? v->migrating_to : v->host;
}

static bool holds_memory(const Vm *vm, int host)
{
    return vm->state != VM_STOPPED && (vm->host == host || vm->migrating_to == host);
}

/* The hosts of these tests have one pool at most. */
static int64_t pool_bytes(const Snapshot *world, int host)
{
    const HostFacts *facts = world->hosts[host].spec->facts;
    int64_t bytes = 0;

    for (guint n = 0; facts && facts->hugepages && n < facts->hugepages->len; n++)
        bytes += g_array_index(facts->hugepages, HugepagePool, n).total_bytes;
    return bytes;
}

static bool is_in_pool(const Snapshot *world, int vm, int host)
{
    return world->vms[vm].spec->needs.hugepage_bytes != 0 && pool_bytes(world, host) > 0;
}

static int64_t ordinary_bytes(const Snapshot *world, int host)
{
    return world->hosts[host].spec->memory_bytes - pool_bytes(world, host);
}

static int64_t limit_bytes(const Snapshot *world, int host)
{
    int64_t reserved_bytes = world->hosts[host].spec->reserved_memory_bytes;

    return (int64_t)((double)(ordinary_bytes(world, host) - reserved_bytes) *
                     world->settings->memory_overcommit);
}

static int64_t room_bytes(const Snapshot *world, int host, bool in_pool)
{
    int64_t room = in_pool ? pool_bytes(world, host) : limit_bytes(world, host);

    for (int vm = 0; vm < world->vm_count; vm++)
        if (holds_memory(&world->vms[vm], host) && is_in_pool(world, vm, host) == in_pool)
            room -= world->vms[vm].spec->memory_bytes;
    return room;
}

int64_t world_room_bytes(const Snapshot *world, int host)
{
    return room_bytes(world, host, false);
}

static int64_t memory_in_use(const Snapshot *world, int host, bool leaving)
{
    int64_t bytes = world->hosts[host].memory_other_bytes;

    for (int vm = 0; vm < world->vm_count; vm++)
        if ((leaving ? holds_memory(&world->vms[vm], host) : world_at(world, vm) == host) &&
            !is_in_pool(world, vm, host))
            bytes += world->vms[vm].memory_used_bytes;
    return bytes;
}

static bool share_a_thread(const Snapshot *world, int vm, int other)
{
    const char *a = world->vms[vm].spec->needs.pinned, *b = world->vms[other].spec->needs.pinned;
    CpuSet x, y;

    if (vm == other || !a || !b)
        return false;
    if (!cpu_set_parse(a, &x) || !cpu_set_parse(b, &y))
        ck_abort_msg("%s or %s is no list of threads", a, b);

    int apart = cpu_set_count(&x) + cpu_set_count(&y);
    cpu_set_merge(&x, &y);
    return cpu_set_count(&x) < apart;
}

static bool has_bridges(const Snapshot *world, int vm, int host)
{
    const HostFacts *facts = world->hosts[host].spec->facts;

    for (char **name = world->vms[vm].spec->needs.bridges; facts && name && *name; name++)
        if (!facts->bridges || !g_strv_contains((const char *const *)facts->bridges, *name))
            return false;
    return true;
}

/* A VM that only one host suits is not restarted. */
static bool is_tied(const Snapshot *world, int vm)
{
    int suited = 0;

    for (int other = 0; other < world->host_count; other++)
        suited += has_bridges(world, vm, other);
    return suited <= 1;
}

/* If the cluster has no pool at all, failover capacity goes by size alone. */
static bool lacks_pool(const Snapshot *world, int vm, int host, bool for_failover)
{
    bool any = !for_failover && world->hosts[host].spec->facts;

    for (int other = 0; other < world->host_count; other++)
        any |= pool_bytes(world, other) > 0;
    return any && world->vms[vm].spec->needs.hugepage_bytes != 0 && pool_bytes(world, host) == 0;
}

bool world_is_overloaded(const Snapshot *world, int host, bool leaving)
{
    const Host *h = &world->hosts[host];
    Thresholds limits = settings_thresholds(world->settings, h->spec);

    for (Resource r = 0; r < RESOURCE_COUNT; r++) {
        double capacity = resources[r].capacity(h->spec);
        double used = r == RESOURCE_CPU ? h->cpu_other : 0;

        for (int vm = 0; vm < world->vm_count; vm++)
            used += world_at(world, vm) == host ? resources[r].demand(&world->vms[vm]) : 0;
        if (r == RESOURCE_MEMORY) {
            capacity = (double)ordinary_bytes(world, host);
            used = (double)memory_in_use(world, host, leaving);
        }
        if (capacity > 0 && used / capacity > limits.of[r].high + 1e-8)
            return true;
    }
    return false;
}

static bool is_same_place(const Snapshot *world, const Rule *rule, int a, int b)
{
    const char *label = rule->across ? host_label(world->hosts[a].spec, rule->across) : NULL;

    return a == b ||
           (label && g_strcmp0(label, host_label(world->hosts[b].spec, rule->across)) == 0);
}

static bool is_forbidden_host(const Snapshot *world, const Rule *rule, int host)
{
    return (rule->type == RULE_ONLY_ON || rule->type == RULE_NEVER_ON) &&
           rule_has_host(rule, world->hosts[host].spec) != (rule->type == RULE_ONLY_ON);
}

int world_violations(const Snapshot *world, const Rule *rule)
{
    int places[MOST_VMS], count = 0, distinct = 0, violators = 0;

    for (int vm = 0; vm < world->vm_count; vm++)
        if (world_at(world, vm) != NO_HOST && rule_has_member(rule, world->vms[vm].spec))
            places[count++] = world_at(world, vm);
    for (int i = 0; i < count; i++) {
        bool seen = false;

        for (int j = 0; j < i; j++)
            seen |= is_same_place(world, rule, places[i], places[j]);
        distinct += !seen;
        violators += is_forbidden_host(world, rule, places[i]);
    }
    if (rule->type == RULE_APART)
        return count - distinct;
    return rule->type == RULE_TOGETHER ? MAX(distinct - 1, 0) : violators;
}

static bool has_vcpus_for(const Snapshot *world, const int *places, int host)
{
    int vcpus = 0;

    for (int vm = 0; vm < world->vm_count; vm++)
        vcpus += (places[vm] == host) * world->vms[vm].spec->vcpus;
    return world->settings->vcpus_per_thread == 0 ||
           vcpus <= world->settings->vcpus_per_thread * world->hosts[host].spec->cpus;
}

static bool may_restart_on(const Snapshot *world, const int *places, int vm)
{
    int host = places[vm];
    bool in_pool = is_in_pool(world, vm, host);
    int64_t room = in_pool ? pool_bytes(world, host) : limit_bytes(world, host);

    if (!has_bridges(world, vm, host) || lacks_pool(world, vm, host, true))
        return false;
    for (int other = 0; other < world->vm_count; other++) {
        if (places[other] != host)
            continue;
        if (share_a_thread(world, vm, other))
            return false;
        room -= (is_in_pool(world, other, host) == in_pool) * world->vms[other].spec->memory_bytes;
    }
    if (room < 0 || world->vms[vm].spec->vcpus > world->hosts[host].spec->cpus ||
        !has_vcpus_for(world, places, host))
        return false;
    for (guint r = 0; r < world->rules->len; r++) {
        const Rule *rule = world->rules->pdata[r];

        if (!rule->hard || !rule_has_member(rule, world->vms[vm].spec))
            continue;
        if (is_forbidden_host(world, rule, host))
            return false;
        for (int other = 0; other < world->vm_count; other++) {
            if (other == vm || places[other] == NO_HOST ||
                !rule_has_member(rule, world->vms[other].spec))
                continue;
            if (rule->type == RULE_APART && is_same_place(world, rule, host, places[other]))
                return false;
            if (rule->type == RULE_TOGETHER && world_at(world, other) == world_at(world, vm) &&
                places[other] != host)
                return false;
        }
    }
    return true;
}

static bool restarts(const Snapshot *world, unsigned lost, int *places)
{
    int vm = NO_VM;

    for (int other = 0; other < world->vm_count; other++)
        if (places[other] == NO_HOST && world_at(world, other) != NO_HOST &&
            !is_tied(world, other) &&
            (vm == NO_VM ||
             world->vms[other].spec->memory_bytes > world->vms[vm].spec->memory_bytes))
            vm = other;
    if (vm == NO_VM)
        return true;
    for (int host = 0; host < world->host_count; host++) {
        places[vm] = host;
        if (world->hosts[host].state == HOST_UP && !(lost >> host & 1) &&
            may_restart_on(world, places, vm) && restarts(world, lost, places))
            return true;
    }
    places[vm] = NO_HOST;
    return false;
}

static unsigned up_hosts(const Snapshot *world)
{
    unsigned up = 0;

    for (int host = 0; host < world->host_count; host++)
        up |= (unsigned)(world->hosts[host].state == HOST_UP) << host;
    return up;
}

bool world_has_failover(const Snapshot *world)
{
    unsigned up = up_hosts(world);

    for (unsigned lost = 1; lost <= up; lost++) {
        int places[MOST_VMS];

        if ((lost & ~up) || __builtin_popcount(lost) != world->settings->failover)
            continue;
        for (int vm = 0; vm < world->vm_count; vm++) {
            int host = world_at(world, vm);
            places[vm] = host != NO_HOST && (lost >> host & 1) ? NO_HOST : host;
        }
        if (!restarts(world, lost, places))
            return false;
    }
    return world->settings->failover == 0 || __builtin_popcount(up) > world->settings->failover;
}

static bool is_urgent(const Action *action)
{
    return action->cause == CAUSE_DRAIN || action->cause == CAUSE_RULE ||
           action->cause == CAUSE_RECOVERY;
}

static const char *source_fault(const Snapshot *world, const Action *action)
{
    const Vm *vm = &world->vms[action->vm];

    if (vm->host != action->from || action->from == action->to ||
        action_kinds[action->type].has_source != (action->from != NO_HOST))
        return "wrong source";
    if (vm->migrating_to != NO_HOST || vm->frozen ||
        (vm->state == VM_STOPPED && !world->hosts[vm->host].drain_stopped))
        return "moves a VM that is in flight, frozen or stopped";
    if (!action_kinds[action->type].has_source)
        return NULL;

    const Host *source = &world->hosts[action->from];
    if (source->state != HOST_UP && source->state != HOST_MAINTENANCE)
        return "takes a VM from a host that is to be left alone";
    if (vm->spec->movable == MOVABLE_NEVER || vm->spec->needs.blockers ||
        (vm->spec->movable == MOVABLE_DRAIN_ONLY && source->state != HOST_MAINTENANCE))
        return "moves a VM that may not move";
    if (vm->state == VM_PAUSED && source->state != HOST_MAINTENANCE)
        return "moves a paused VM off a host that is not being drained";
    if (!is_urgent(action) &&
        (vm->cooldown_ms > 0 || source->warming || world->hosts[action->to].warming))
        return "does not wait for a cooldown or a window";
    return world->quiet && action->cause != CAUSE_DRAIN && action->cause != CAUSE_RECOVERY
               ? "moves a VM in quiet hours"
               : NULL;
}

static const char *target_fault(const Snapshot *world, const Action *action)
{
    const Vm *vm = &world->vms[action->vm];
    const Host *target = &world->hosts[action->to];
    int places[MOST_VMS];

    for (int other = 0; other < world->vm_count; other++)
        places[other] = world_at(world, other);
    if (target->state != HOST_UP)
        return "target is not up";
    if (vm->spec->vcpus > target->spec->cpus || !has_vcpus_for(world, places, action->to))
        return "too few threads";
    if (vm->excluded_hosts && g_array_index(vm->excluded_hosts, ExcludedHost, 0).host == action->to)
        return "uses an excluded host";
    if (!has_bridges(world, action->vm, action->to) ||
        lacks_pool(world, action->vm, action->to, false))
        return "lacks a bridge or a pool";
    if (vm->state == VM_STOPPED)
        return NULL;
    if (room_bytes(world, action->to, is_in_pool(world, action->vm, action->to)) < 0)
        return "memory exceeded";
    if (memory_in_use(world, action->to, true) > ordinary_bytes(world, action->to))
        return "physical memory exceeded";
    for (int other = 0; other < world->vm_count; other++)
        if (holds_memory(&world->vms[other], action->to) &&
            share_a_thread(world, action->vm, other))
            return "pins two VMs to one thread";
    if (world_is_overloaded(world, action->to, true) &&
        !(is_urgent(action) && strstr(action->reason, "above a high threshold")))
        return "overloads its target";
    return NULL;
}

static const char *place(Snapshot *world, const Action *action)
{
    const char *fault = source_fault(world, action);
    int before[MOST_VMS];

    for (guint r = 0; r < world->rules->len; r++)
        before[r] = world_violations(world, world->rules->pdata[r]);
    world->vms[action->vm].host = action->to;
    for (guint r = 0; r < world->rules->len; r++) {
        const Rule *rule = world->rules->pdata[r];

        if (rule->hard && rule->type != RULE_TOGETHER &&
            world_violations(world, rule) > before[r] &&
            !(rule->yield_on_drain && action->cause == CAUSE_DRAIN))
            return "breaks a hard rule";
    }
    return fault ? fault : target_fault(world, action);
}

static const char *change_power(Snapshot *world, const Action *action)
{
    Host *host = &world->hosts[action->to];
    bool on = action_kinds[action->type].power == POWER_CHANGE_ON;

    if (!world->settings->power.enabled || !host->spec->can_power || host->booting ||
        (on ? host->stay_off : host->stay_on) || host->state != (on ? HOST_OFF : HOST_UP))
        return "changes the power of a host that it may not";
    host->state = on ? HOST_UP : HOST_OFF;
    if (on)
        return NULL;
    for (int vm = 0; vm < world->vm_count; vm++)
        if (world->vms[vm].host == action->to || world->vms[vm].migrating_to == action->to)
            return "powers off a host with a VM";
    if (__builtin_popcount(up_hosts(world)) < world->settings->power.min_hosts_on)
        return "goes below min_hosts_on";
    if (world->quiet)
        return "powers off in quiet hours";
    return world_has_failover(world) ? NULL : "powers off without failover capacity";
}

static bool has_cause(const Plan *plan, Cause cause)
{
    for (guint n = 0; n < plan->actions->len; n++)
        if (g_array_index(plan->actions, Action, n).cause == cause)
            return true;
    return false;
}

static bool says(const Plan *plan, const char *words)
{
    for (guint n = 0; n < plan->actions->len; n++)
        if (strstr(g_array_index(plan->actions, Action, n).reason, words))
            return true;
    return false;
}

static bool moves_to_forbidden_host(const Snapshot *world, const Plan *plan, const Rule *rule)
{
    for (int vm = 0; vm < world->vm_count; vm++) {
        int host = world_at(world, vm);

        if (host != world_at(plan->snapshot, vm) && rule_has_member(rule, world->vms[vm].spec) &&
            is_forbidden_host(world, rule, host))
            return true;
    }
    return false;
}

static const char *outcome_fault(const Snapshot *world, const Plan *plan)
{
    bool urgent = has_cause(plan, CAUSE_DRAIN) || has_cause(plan, CAUSE_RULE) ||
                  has_cause(plan, CAUSE_OVERLOAD) || has_cause(plan, CAUSE_RECOVERY);
    int moves = 0;

    for (guint n = 0; n < plan->actions->len; n++)
        moves += g_array_index(plan->actions, Action, n).type == ACTION_MIGRATE;
    if (world->settings->max_moves != NO_LIMIT && moves > world->settings->max_moves)
        return "goes past max_moves";
    for (guint r = 0; r < world->rules->len; r++) {
        const Rule *rule = world->rules->pdata[r];
        bool excused = rule->hard
                           ? rule->yield_on_drain && has_cause(plan, CAUSE_DRAIN)
                           : urgent || has_cause(plan, CAUSE_PLACEMENT) || rule->type == RULE_APART;

        if (rule->hard && !excused && moves_to_forbidden_host(world, plan, rule))
            return "leaves a VM on another host that its rule forbids";
        if (!excused && world_violations(world, rule) > world_violations(plan->snapshot, rule))
            return "leaves a rule worse off";
        if (!rule->hard && !urgent && !has_cause(plan, CAUSE_PLACEMENT) &&
            world_violations(plan->snapshot, rule) == 0 && world_violations(world, rule) > 0)
            return "breaks a soft rule needlessly";
    }
    if (plan->actions->len > 0 && !(urgent && says(plan, "gives up failover capacity")) &&
        world_has_failover(plan->snapshot) && !world_has_failover(world))
        return "gives up failover capacity";
    return NULL;
}

Snapshot *world_after(const Plan *plan, char **fault)
{
    g_autoptr(Snapshot) world = snapshot_copy(plan->snapshot);
    int batch = 0;

    g_assert(world->vm_count <= MOST_VMS);
    for (guint n = 0; n < plan->actions->len; n++) {
        const Action *action = &g_array_index(plan->actions, Action, n);
        const char *what =
            action_kinds[action->type].has_vm ? place(world, action) : change_power(world, action);

        if (!what && (!*action->reason || action->batch < batch || action->batch > batch + 1))
            what = "has no reason, or is out of its batch";
        if (what) {
            *fault = g_strdup_printf("action %u: %s", n + 1, what);
            return NULL;
        }
        batch = action->batch;
    }
    *fault = g_strdup(outcome_fault(world, plan));
    return *fault ? NULL : g_steal_pointer(&world);
}

char *world_unreported(const Snapshot *after, const Plan *plan)
{
    int left[CAUSE_COUNT] = {0}, said[CAUSE_COUNT] = {0};
    bool affected = false;

    for (int vm = 0; vm < after->vm_count; vm++) {
        int host = world_at(after, vm);

        left[after->vms[vm].lost ? CAUSE_RECOVERY : CAUSE_PLACEMENT] +=
            host == NO_HOST && after->vms[vm].state != VM_STOPPED;
        left[CAUSE_DRAIN] += host != NO_HOST && after->hosts[host].state == HOST_MAINTENANCE;
        affected |= host != NO_HOST && after->hosts[host].state == HOST_UP;
    }
    for (int host = 0; host < after->host_count; host++)
        left[CAUSE_OVERLOAD] += after->hosts[host].state == HOST_UP &&
                                !after->hosts[host].warming &&
                                world_is_overloaded(after, host, false);
    for (guint r = 0; r < after->rules->len; r++)
        left[CAUSE_RULE] += world_violations(after, after->rules->pdata[r]) > 0;
    left[CAUSE_FAILOVER] = affected && !world_has_failover(after);
    for (guint n = 0; n < plan->unresolved->len; n++)
        said[g_array_index(plan->unresolved, Unresolved, n).kind]++;
    for (Cause kind = 0; kind < CAUSE_COUNT; kind++)
        if (left[kind] != said[kind])
            return g_strdup_printf("%d %s items left, and %d reported", left[kind],
                                   cause_names[kind], said[kind]);
    return NULL;
}

void world_fail(const Plan *plan, const char *policy, guint32 seed, const char *fault)
{
    g_autofree char *cluster = cluster_file_write(plan->snapshot, SYNTAX_YAML);
    json_t *json = plan_to_json(plan);
    g_autofree char *text = plan_json_to_text(json);

    json_decref(json);
    fprintf(stderr, "%s\n%s\n", cluster, text);
    ck_abort_msg("policy %s, seed %u: %s", policy, seed, fault);
}
