/* Detects that the cluster has settled after the faults have stopped, and checks its state. */
#include <string.h>

#include "tests/faults/world.h"

/* Longer than any wait that generate.c sets, except for backoffs. */
#define QUIET_MS (150 * SECOND_MS)

static bool has_waits(const FakeWorld *world)
{
    g_autoptr(Snapshot) snapshot = controller_snapshot(world->daemon.controller, daemon_now(world));

    for (int i = 0; i < snapshot->vm_count; i++) {
        const Vm *vm = &snapshot->vms[i];

        if (vm->cooldown_ms > 0 || (vm->frozen && strstr(vm->frozen, "about to be started")))
            return true;
        for (guint j = 0; vm->excluded_hosts && j < vm->excluded_hosts->len; j++) {
            if (strstr(g_array_index(vm->excluded_hosts, ExcludedHost, j).reason,
                       "not tried again"))
                return true;
        }
    }
    return false;
}

static bool is_busy(const FakeWorld *world)
{
    for (int h = 0; h < world->host_count; h++) {
        const FakeHost *host = &world->hosts[h];

        if (host->state != (host->powered_off ? FAKE_HOST_OFF : FAKE_HOST_ON))
            return true;
    }
    for (int v = 0; v < world->vm_count; v++) {
        if (world->vms[v].transfer || world->vms[v].call)
            return true;
    }
    return false;
}

bool is_settled(FakeWorld *world)
{
    const Controller *controller = world->daemon.controller;
    const PlanSummary *plan = controller ? controller_plan(controller) : NULL;

    if (!plan || is_busy(world) || has_waits(world) || storage_has_work(world)) {
        world->acted_ms = MAX(world->acted_ms, world->now_ms - QUIET_MS / 2);
        return false;
    }
    if (world->now_ms < world->acted_ms + QUIET_MS)
        return false;

    g_autoptr(GPtrArray) operations = controller_operations(controller);

    return operations->len == 0;
}

static bool is_reported(const PlanSummary *plan, Cause kind)
{
    for (guint i = 0; i < plan->unresolved->len; i++) {
        if (g_array_index(plan->unresolved, Unresolved, i).kind == kind)
            return true;
    }
    return false;
}

static void check_hosts(FakeWorld *world, const Status *status)
{
    if (status->hold)
        fail(world, "unsettled", "it is still on hold: %s", status->hold);
    for (int h = 0; h < world->host_count; h++) {
        const FakeHost *host = &world->hosts[h];
        const HostStatus *seen = &g_array_index(status->hosts, HostStatus, h);
        HostState on = world->expected.drained[h] ? HOST_MAINTENANCE : HOST_UP;
        int active = 0;
        int stopped = 0;

        for (int v = 0; v < world->vm_count; v++) {
            active += domain_is_live(&host->domains[v]);
            stopped += host->domains[v].defined && !domain_is_live(&host->domains[v]);
        }
        if (seen->state != (host->powered_off ? HOST_OFF : on) ||
            seen->power != (host->powered_off ? POWER_OFF : POWER_ON))
            fail(world, "wrong status", "%s is reported as %s", host->name,
                 host_state_name(seen->state));
        /* A host that is off cannot report on a VM that went down with it. */
        if (!host->powered_off && (seen->active_vms != active || seen->stopped_vms != stopped))
            fail(world, "wrong status", "%s has %d active and %d stopped guests, not %d and %d",
                 host->name, active, stopped, seen->active_vms, seen->stopped_vms);
    }
}

static void check_alarms(FakeWorld *world, const Status *status)
{
    guint wanted = identity_count_alarms(world) + storage_check_settled(world);
    guint others = status->alarms->len - power_check_alarms(world, status);

    for (guint i = 0; i < status->alarms->len; i++)
        trace(world, "* alarm: %s", (const char *)status->alarms->pdata[i]);
    if (others != wanted)
        fail(world, "alarm", "%u alarms about duplicates are due, and there are %u", wanted,
             others);
}

static void check_definitions(FakeWorld *world, int v)
{
    const FakeVm *vm = &world->vms[v];
    int count = 0;

    if (vm->tampered)
        return;
    for (int h = 0; h < world->host_count; h++) {
        const FakeDomain *domain = &world->hosts[h].domains[v];

        count += domain_exists(domain);
        if (domain_exists(domain) && !domain->defined && vm->persistent)
            fail(world, "definitions", "%s is not defined where it runs", vm->spec->name);
        if (domain_exists(domain) && domain->autostart != vm->autostart)
            fail(world, "definitions", "the autostart of %s has changed", vm->spec->name);
    }
    if (count > 1)
        fail(world, "definitions", "%s is on %d hosts", vm->spec->name, count);
}

/* Whether no rule applies to the VM, and a host in service clearly has capacity for it. */
static bool has_obvious_target(const FakeWorld *world, int v)
{
    const VmSpec *spec = world->vms[v].spec;

    for (int r = 0; r < world->rule_count; r++) {
        if (world->rules[r].vms >> world->vms[v].original & 1)
            return false;
    }
    if (spec->movable == MOVABLE_NEVER || world->vms[v].tampered || world->vms[v].check_lost ||
        world->vms[v].local_disks)
        return false;
    for (int h = 0; h < world->host_count; h++) {
        const FakeHost *host = &world->hosts[h];
        int64_t memory_bytes = spec->memory_bytes;
        int vcpus = spec->vcpus;

        for (int other = 0; other < world->vm_count; other++) {
            if (domain_exists(&host->domains[other])) {
                bool clashes = world->vms[other].original == world->vms[v].original ||
                               count_running(world, other) > 2;

                memory_bytes += clashes ? TIB : world->vms[other].spec->memory_bytes;
                vcpus += world->vms[other].spec->vcpus;
            }
        }
        if (host->state == FAKE_HOST_ON && !world->expected.drained[h] &&
            memory_bytes <= host->facts->memory_bytes - GIB && vcpus <= host->facts->cpus)
            return true;
    }
    return false;
}

static void check_drain(FakeWorld *world, const PlanSummary *plan, int h)
{
    for (int v = 0; v < world->vm_count; v++) {
        const FakeDomain *domain = &world->hosts[h].domains[v];

        if (!domain_is_live(domain) && !(domain->defined && world->expected.with_stopped[h]))
            continue;
        if (has_obvious_target(world, v) ||
            (!world->vms[v].tampered && !is_reported(plan, CAUSE_DRAIN)))
            fail(world, "drain", "%s stays on %s", fake_vm_name(world, v), world->hosts[h].name);
    }
}

static bool is_violated(const FakeWorld *world, const FakeRule *rule)
{
    unsigned places = 0;
    int members = 0;

    for (int h = 0; h < world->host_count; h++) {
        for (int v = 0; v < world->vm_count; v++) {
            const FakeVm *vm = &world->vms[v];

            if (rule->vms >> vm->original & 1 && count_running(world, v) == 1 &&
                domain_is_live(&world->hosts[h].domains[v])) {
                places |= 1U << (rule->across_racks ? world->hosts[h].rack : h);
                members++;
            }
        }
    }
    if (rule->type == RULE_APART)
        return __builtin_popcount(places) < members;
    if (rule->type == RULE_TOGETHER)
        return __builtin_popcount(places) > 1;
    return places & (rule->type == RULE_ONLY_ON ? ~rule->hosts : rule->hosts);
}

static void check_requests(FakeWorld *world, const PlanSummary *plan)
{
    g_autoptr(GPtrArray) requests = controller_requests(world->daemon.controller);

    for (guint i = 0; i < requests->len; i++) {
        const StartRequestInfo *request = requests->pdata[i];
        bool waits = request->state == REQUEST_WAITING;

        if (request->state == REQUEST_STARTING || (waits && !is_reported(plan, CAUSE_PLACEMENT)))
            fail(world, "queue", "%s is still %s, for no reason", request->spec->name,
                 request_state_names[request->state]);
    }
}

void check_settled(FakeWorld *world)
{
    g_autoptr(Status) status = controller_status(world->daemon.controller, daemon_now(world));
    g_autoptr(GList) keys = g_hash_table_get_keys(world->daemon.store);
    const PlanSummary *plan = controller_plan(world->daemon.controller);

    check_hosts(world, status);
    check_alarms(world, status);
    check_requests(world, plan);
    for (int v = 0; v < world->vm_count; v++) {
        check_definitions(world, v);
        recovery_check_settled(world, v);
    }
    for (int h = 0; h < world->host_count; h++) {
        if (world->expected.drained[h])
            check_drain(world, plan, h);
    }
    for (int r = 0; r < world->rule_count; r++) {
        if (is_violated(world, &world->rules[r]) && !is_reported(plan, CAUSE_RULE) &&
            !is_reported(plan, CAUSE_DRAIN))
            fail(world, "rule", "r%d is violated, and that is not reported", r);
    }
    for (const GList *key = keys; key; key = key->next) {
        if (g_str_has_prefix(key->data, "task/"))
            fail(world, "unsettled", "the record %s is left over", (const char *)key->data);
    }
}
