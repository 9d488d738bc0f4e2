/* Chooses hosts for new VMs that the caller will start itself. */
#include "query/query.h"

#include "planner/headroom/headroom.h"
#include "query/new_vm.h"

#define MOST_PLACED 10000

/* Makes `count` VMs of the last one, with its name and a number from 1. */
static void multiply(Snapshot *snapshot, const char *name, int count)
{
    Vm original = snapshot->vms[--snapshot->vm_count];

    for (int n = 1; n <= count; n++) {
        VmSpec *spec = vm_spec_copy(original.spec);

        g_free(spec->name);
        spec->name = g_strdup_printf("%s%d", name, n);
        snapshot_add_vm(snapshot, vm_make(spec, NO_HOST))->cpu_used = original.cpu_used;
    }
    vm_clear(&original);
}

static json_t *advice_json(const Snapshot *snapshot, const Action *start)
{
    return json_pack("{s:o, s:o}", "host", json_from_text(snapshot->hosts[start->to].spec->name),
                     "reason", json_from_text(start->reason));
}

/* The answer is that for the first VM, and `placements` has one like it for each. */
static json_t *place_several(Snapshot *snapshot, const Policy *policy, const json_t *params,
                             GError **error)
{
    const char *name = json_get_text(params, "name");
    int64_t count = json_get_integer(params, "count");
    int first_vm = snapshot->vm_count - 1;

    if (count > MOST_PLACED) {
        error_set(error, ERROR_INVALID, "count: expected %d at most", MOST_PLACED);
        return NULL;
    }
    multiply(snapshot, name ? name : "new VM ", (int)count);

    g_autoptr(Plan) plan = planner_can_ever_place(snapshot, first_vm, error)
                               ? headroom_place(snapshot, policy, first_vm, error)
                               : NULL;
    if (!plan)
        return NULL;

    json_t *placements = json_array();
    json_t *answer = advice_json(snapshot, &g_array_index(plan->actions, Action, 0));

    for (guint n = 0; n < plan->actions->len; n++) {
        const Action *start = &g_array_index(plan->actions, Action, n);

        if (start->vm < first_vm)
            continue;

        json_t *placement = advice_json(snapshot, start);

        json_set_text(placement, "vm", snapshot->vms[start->vm].spec->name);
        json_array_append_new(placements, placement);
    }
    json_object_set_new(answer, "placements", placements);
    return answer;
}

json_t *query_place(Snapshot *snapshot, const json_t *params, GError **error)
{
    const Policy *policy = what_if_apply(snapshot, params, error);
    int vm = policy ? new_vm_add(snapshot, params, error) : NO_VM;

    if (vm != NO_VM && json_get_integer(params, "count") > 0)
        return place_several(snapshot, policy, params, error);
    if (vm == NO_VM || !planner_can_ever_place(snapshot, vm, error))
        return NULL;

    g_autoptr(Plan) plan = planner_place(snapshot, policy, vm, error);
    if (!plan)
        return NULL;

    const Action *start = &g_array_index(plan->actions, Action, 0);
    const Host *host = &snapshot->hosts[start->to];

    /* The caller will start the VM at once, so the room must exist already. */
    if (start->type != ACTION_START || start->vm != vm || host->booting) {
        error_set(error, ERROR_REFUSED, "no host has room just now, but submit would %s",
                  start->type == ACTION_MIGRATE ? "make some by moving other VMs"
                                                : "start it on a host that is being powered on");
        return NULL;
    }
    return advice_json(snapshot, start);
}
