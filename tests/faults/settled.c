/* Whether the cluster has come to rest once the faults have stopped, and in what state. */
#include <string.h>

#include "tests/faults/world.h"

/* Longer than any wait that draw.c sets, back-offs aside. */
#define QUIET_MS (150 * SECOND_MS)

static bool has_waits(const Snapshot *snapshot)
{
    for (int i = 0; i < snapshot->vm_count; i++) {
        const Vm *vm = &snapshot->vms[i];

        if (vm->cooldown_ms > 0)
            return true;
        for (guint j = 0; vm->excluded_hosts && j < vm->excluded_hosts->len; j++) {
            if (strstr(g_array_index(vm->excluded_hosts, ExcludedHost, j).reason,
                       "not tried again"))
                return true;
        }
    }
    return false;
}

static bool is_in_motion(const World *world)
{
    for (int m = 0; m < world->machine_count; m++) {
        const Machine *machine = &world->machines[m];

        if (machine->state != (machine->put_to_sleep ? MACHINE_OFF : MACHINE_ON))
            return true;
    }
    for (int t = 0; t < world->tenant_count; t++) {
        if (world->tenants[t].transfer || world->tenants[t].call)
            return true;
    }
    return false;
}

bool is_settled(World *world)
{
    const Controller *controller = world->daemon.controller;
    const Plan *plan = controller ? controller_plan(controller) : NULL;

    if (!plan || is_in_motion(world) || has_waits(plan->snapshot)) {
        world->acted_ms = MAX(world->acted_ms, world->now_ms - QUIET_MS / 2);
        return false;
    }
    if (world->now_ms < world->acted_ms + QUIET_MS)
        return false;

    g_autoptr(GPtrArray) operations = controller_operations(controller);

    return operations->len == 0;
}

static bool is_reported(const Plan *plan, Cause kind)
{
    for (guint i = 0; i < plan->unresolved->len; i++) {
        if (g_array_index(plan->unresolved, Unresolved, i).kind == kind)
            return true;
    }
    return false;
}

static void check_hosts(World *world, const Status *status)
{
    if (status->hold)
        fail(world, "unsettled", "it is still on hold: %s", status->hold);
    for (int m = 0; m < world->machine_count; m++) {
        const Machine *machine = &world->machines[m];
        const HostStatus *seen = &g_array_index(status->hosts, HostStatus, m);
        HostState on = world->book.drained[m] ? HOST_MAINTENANCE : HOST_UP;
        int active = 0;
        int stopped = 0;

        for (int t = 0; t < world->tenant_count; t++) {
            active += domain_is_live(&machine->domains[t]);
            stopped += machine->domains[t].defined && !domain_is_live(&machine->domains[t]);
        }
        if (seen->state != (machine->put_to_sleep ? HOST_OFF : on) ||
            seen->power != (machine->put_to_sleep ? POWER_OFF : POWER_ON))
            fail(world, "wrong view", "%s is taken to be %s", machine->name,
                 host_state_name(seen->state));
        /* A host that is off cannot say what became of a guest that went down with it. */
        if (!machine->put_to_sleep && (seen->active_vms != active || seen->stopped_vms != stopped))
            fail(world, "wrong view", "%s has %d active and %d stopped guests, not %d and %d",
                 machine->name, active, stopped, seen->active_vms, seen->stopped_vms);
    }
}

static void check_alarms(World *world, const Status *status)
{
    guint wanted = identity_count_alarms(world);
    guint others = status->alarms->len - power_check_alarms(world, status);

    if (others != wanted)
        fail(world, "alarm", "%u alarms about second copies are due, and there are %u", wanted,
             others);
}

static void check_definitions(World *world, int t)
{
    const Tenant *tenant = &world->tenants[t];
    int count = 0;

    if (tenant->untidy)
        return;
    for (int m = 0; m < world->machine_count; m++) {
        const Domain *domain = &world->machines[m].domains[t];

        count += domain_exists(domain);
        if (domain_exists(domain) && !domain->defined && tenant->persistent)
            fail(world, "bookkeeping", "%s is not defined where it runs", tenant->spec->name);
        if (domain_exists(domain) && domain->autostart != tenant->autostart)
            fail(world, "bookkeeping", "the autostart of %s has changed", tenant->spec->name);
    }
    if (count > 1)
        fail(world, "bookkeeping", "%s is on %d hosts", tenant->spec->name, count);
}

/* Whether nothing binds the guest, and a host in service plainly has room for it. */
static bool has_easy_place(const World *world, int t)
{
    const VmSpec *spec = world->tenants[t].spec;

    for (int d = 0; d < world->decree_count; d++) {
        if (world->decrees[d].tenants >> world->tenants[t].original & 1)
            return false;
    }
    if (spec->movable == MOVABLE_NEVER || world->tenants[t].untidy)
        return false;
    for (int m = 0; m < world->machine_count; m++) {
        const Machine *machine = &world->machines[m];
        int64_t memory_bytes = spec->memory_bytes;
        int vcpus = spec->vcpus;

        for (int other = 0; other < world->tenant_count; other++) {
            if (domain_exists(&machine->domains[other])) {
                bool clashes = world->tenants[other].original == world->tenants[t].original ||
                               count_running(world, other) > 2;

                memory_bytes += clashes ? TIB : world->tenants[other].spec->memory_bytes;
                vcpus += world->tenants[other].spec->vcpus;
            }
        }
        if (machine->state == MACHINE_ON && !world->book.drained[m] &&
            memory_bytes <= machine->facts->memory_bytes - GIB && vcpus <= machine->facts->cpus)
            return true;
    }
    return false;
}

static void check_drain(World *world, const Plan *plan, int m)
{
    for (int t = 0; t < world->tenant_count; t++) {
        const Domain *domain = &world->machines[m].domains[t];

        if (!domain_is_live(domain) && !(domain->defined && world->book.with_stopped[m]))
            continue;
        if (has_easy_place(world, t) ||
            (!world->tenants[t].untidy && !is_reported(plan, CAUSE_DRAIN)))
            fail(world, "drain", "%s stays on %s", tenant_name(world, t), world->machines[m].name);
    }
}

static bool is_broken(const World *world, const Decree *decree)
{
    unsigned places = 0;
    int members = 0;

    for (int m = 0; m < world->machine_count; m++) {
        for (int t = 0; t < world->tenant_count; t++) {
            const Tenant *tenant = &world->tenants[t];

            if (decree->tenants >> tenant->original & 1 && count_running(world, t) == 1 &&
                domain_is_live(&world->machines[m].domains[t])) {
                places |= 1U << (decree->across_racks ? world->machines[m].rack : m);
                members++;
            }
        }
    }
    if (decree->type == RULE_APART)
        return __builtin_popcount(places) < members;
    if (decree->type == RULE_TOGETHER)
        return __builtin_popcount(places) > 1;
    return places & (decree->type == RULE_ONLY_ON ? ~decree->machines : decree->machines);
}

static void check_requests(World *world, const Plan *plan)
{
    g_autoptr(GPtrArray) requests = controller_requests(world->daemon.controller);

    for (guint i = 0; i < requests->len; i++) {
        const StartRequestInfo *request = requests->pdata[i];
        bool waits = request->state == REQUEST_WAITING;

        if (request->state == REQUEST_STARTING || (waits && !is_reported(plan, CAUSE_PLACEMENT)))
            fail(world, "queue", "%s is still %s, for no reason", request->spec->name,
                 request_state_name(request->state));
    }
}

void check_settled(World *world)
{
    g_autoptr(Status) status = controller_status(world->daemon.controller, daemon_now(world));
    g_autoptr(GList) keys = g_hash_table_get_keys(world->daemon.store);
    const Plan *plan = controller_plan(world->daemon.controller);

    check_hosts(world, status);
    check_alarms(world, status);
    check_requests(world, plan);
    for (int t = 0; t < world->tenant_count; t++)
        check_definitions(world, t);
    for (int m = 0; m < world->machine_count; m++) {
        if (world->book.drained[m])
            check_drain(world, plan, m);
    }
    for (int d = 0; d < world->decree_count; d++) {
        if (is_broken(world, &world->decrees[d]) && !is_reported(plan, CAUSE_RULE) &&
            !is_reported(plan, CAUSE_DRAIN))
            fail(world, "rule", "r%d is broken, and nothing says so", d);
    }
    for (const GList *key = keys; key; key = key->next) {
        if (g_str_has_prefix(key->data, "task/"))
            fail(world, "unsettled", "the record %s is left over", (const char *)key->data);
    }
}
