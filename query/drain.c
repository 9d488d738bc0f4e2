/* Previews a drain: the plan with those hosts in maintenance, and the VMs that it leaves there. */
#include "query/query.h"

#include "codec/plan_json.h"
#include "query/duration.h"

/* Returns each VM's host once the plan, and the migrations in flight, are done. */
static int *final_hosts(const Plan *plan)
{
    const Snapshot *snapshot = plan->snapshot;
    int *hosts = g_new0(int, snapshot->vm_count);

    for (int i = 0; i < snapshot->vm_count; i++) {
        const Vm *vm = &snapshot->vms[i];

        hosts[i] = vm->migrating_to == NO_HOST ? vm->host : vm->migrating_to;
    }
    for (guint i = 0; i < plan->actions->len; i++) {
        const Action *action = &g_array_index(plan->actions, Action, i);

        if (action_kinds[action->type].has_vm)
            hosts[action->vm] = action->to;
    }
    return hosts;
}

/* Returns the same, but planned as if every transient blocker had cleared. */
static int *final_hosts_in_time(const Snapshot *now, const Policy *policy)
{
    g_autoptr(Snapshot) later = snapshot_copy(now);

    for (int i = 0; i < later->host_count; i++) {
        later->hosts[i].warming = later->hosts[i].booting = false;
        g_clear_pointer(&later->hosts[i].stay_off, g_free);
    }
    for (Vm *vm = later->vms; vm < later->vms + later->vm_count; vm++) {
        if (vm->duplicate)
            continue;
        g_clear_pointer(&vm->frozen, g_free);
        if (vm->migrating_to != NO_HOST)
            vm->host = vm->migrating_to;
        vm->migrating_to = NO_HOST;
    }

    g_autoptr(Plan) plan = planner_plan(later, policy);
    return final_hosts(plan);
}

static const char *why_left(const Plan *plan, int vm, int host)
{
    const char *of_host = "no host can take it";

    if (plan->snapshot->hosts[host].state == HOST_OFF)
        return "its host is powered off";
    if (plan->snapshot->vms[vm].frozen)
        return plan->snapshot->vms[vm].frozen;
    if (plan->snapshot->vms[vm].migrating_to == host)
        return "it is still arriving";
    for (guint i = 0; i < plan->unresolved->len; i++) {
        const Unresolved *item = &g_array_index(plan->unresolved, Unresolved, i);

        if (item->kind == CAUSE_DRAIN && item->vm == vm)
            return item->reason;
        if (item->kind == CAUSE_DRAIN && item->vm == NO_VM && item->host == host)
            of_host = item->reason;
    }
    return of_host;
}

static json_t *vm_entry(const Snapshot *snapshot, int vm, int host)
{
    return json_pack("{s:o, s:o}", "vm", json_from_text(snapshot->vms[vm].spec->name), "host",
                     json_from_text(snapshot->hosts[host].spec->name));
}

static void add_blocker(json_t *blockers, json_t *blocker, const char *reason, bool transient)
{
    json_set_text(blocker, "reason", reason);
    json_object_set_new(blocker, "transient", json_boolean(transient));
    json_array_append_new(blockers, blocker);
}

/* A host that has never reported looks empty but may not be, so it is a blocker. */
static void add_silent_hosts(json_t *blockers, const Snapshot *snapshot, const bool *drained)
{
    for (int i = 0; i < snapshot->host_count; i++) {
        const Host *host = &snapshot->hosts[i];

        if (drained[i] && host->state == HOST_UNKNOWN)
            add_blocker(blockers,
                        json_pack("{s:n, s:o}", "vm", "host", json_from_text(host->spec->name)),
                        "it is not reporting, so its VMs can be neither seen nor moved", true);
    }
}

static bool must_leave(const Snapshot *snapshot, const bool *drained, int vm, int host)
{
    return host != NO_HOST && drained[host] && snapshot->hosts[host].state != HOST_UNKNOWN &&
           (snapshot->vms[vm].state != VM_STOPPED || snapshot->hosts[host].drain_stopped);
}

static json_t *list_blockers(const Plan *plan, const Policy *policy, const bool *drained,
                             const int *hosts)
{
    const Snapshot *snapshot = plan->snapshot;
    json_t *blockers = json_array();
    g_autofree int *later = NULL;

    add_silent_hosts(blockers, snapshot, drained);
    for (int i = 0; i < snapshot->vm_count; i++) {
        const Vm *vm = &snapshot->vms[i];

        if (vm->duplicate && must_leave(snapshot, drained, i, vm->host))
            add_blocker(blockers, vm_entry(snapshot, i, vm->host), why_left(plan, i, vm->host),
                        false);
        if (!must_leave(snapshot, drained, i, hosts[i]))
            continue;
        if (!later)
            later = final_hosts_in_time(snapshot, policy);
        add_blocker(blockers, vm_entry(snapshot, i, hosts[i]), why_left(plan, i, hosts[i]),
                    !drained[later[i]]);
    }
    return blockers;
}

static json_t *list_stopped(const Snapshot *snapshot, const bool *drained, const int *hosts)
{
    json_t *list = json_array();

    for (int i = 0; i < snapshot->vm_count; i++) {
        const Vm *vm = &snapshot->vms[i];

        if (vm->state != VM_STOPPED || vm->host == NO_HOST || !drained[vm->host])
            continue;
        json_t *entry = vm_entry(snapshot, i, vm->host);
        if (hosts[i] != vm->host)
            json_set_text(entry, "to", snapshot->hosts[hosts[i]].spec->name);
        json_array_append_new(list, entry);
    }
    return list;
}

json_t *query_drain(Snapshot *snapshot, const json_t *params, GError **error)
{
    const Policy *policy = what_if_apply(snapshot, params, error);
    g_autofree bool *drained = g_new0(bool, snapshot->host_count);

    if (!policy)
        return NULL;
    JSON_EACH (name, json_object_get(params, "hosts")) {
        int host = snapshot_find_host(snapshot, json_string_value(name), error);

        if (host == NO_HOST)
            return NULL;
        what_if_drain(snapshot, host);
        snapshot->hosts[host].drain_stopped = json_get_flag(params, "stopped");
        snapshot->hosts[host].drain_copies = json_get_flag(params, "copy_storage");
        drained[host] = true;
    }
    /* max_moves limits one plan, but a drain takes as many plans as it needs. */
    if (snapshot->settings->max_moves != 0)
        snapshot->settings->max_moves = NO_LIMIT;

    g_autoptr(Plan) plan = planner_plan(snapshot, policy);
    g_autofree int *hosts = final_hosts(plan);
    json_t *answer = plan_to_json(plan);

    PlanDuration duration = plan_duration(plan, CAUSE_DRAIN, drained);

    json_object_set_new(answer, "estimate",
                        json_pack("{s:I, s:I, s:b}", "duration_s",
                                  (json_int_t)ceil(duration.seconds), "bytes",
                                  (json_int_t)duration.bytes, "measured", duration.measured));
    json_object_set_new(answer, "stopped", list_stopped(snapshot, drained, hosts));
    json_object_set_new(answer, "blockers", list_blockers(plan, policy, drained, hosts));
    return answer;
}
