#include "control/drain_return.h"

#include "control/inventory/host.h"
#include "control/inventory/snapshot.h"
#include "control/queue/batch.h"
#include "control/scheduler/executor.h"
#include "control/state/persist.h"

void drain_return_note_vms(InventoryHost *host)
{
    g_strfreev(host->drained_vms);
    host->drained_vms = g_new0(char *, host->vms->len + 1);
    for (guint i = 0; i < host->vms->len; i++)
        host->drained_vms[i] = g_strdup(((const InventoryVm *)host->vms->pdata[i])->key);
}

bool drain_return_check(const Controller *controller, const GPtrArray *hosts, GError **error)
{
    for (guint i = 0; i < hosts->len; i++) {
        const InventoryHost *host = hosts->pdata[i];
        HostState state = host_current_state(host, controller->now.ms);

        if (state != HOST_UP && state != HOST_MAINTENANCE)
            return error_set(error, ERROR_REFUSED, "no VM can return to %s while it is %s",
                             host->name, host_state_name(state));
    }
    if (gate_check(controller, GATE_BEGIN_REQUESTED, error))
        return true;
    g_prefix_error(error, "no VM can return, because ");
    return false;
}

/* Where the VM is, or is on its way to. */
static int final_host(const Vm *vm)
{
    return vm->migrating_to != NO_HOST ? vm->migrating_to : vm->host;
}

/* For each VM of the snapshot, the host that it is to return to, or NO_HOST. */
static int *take_homes(Controller *controller, const GPtrArray *hosts, const Snapshot *snapshot)
{
    int *homes = g_new(int, snapshot->vm_count + 1);

    for (int vm = 0; vm < snapshot->vm_count; vm++)
        homes[vm] = NO_HOST;
    for (guint i = 0; i < hosts->len; i++) {
        InventoryHost *host = hosts->pdata[i];
        g_auto(GStrv) keys = g_steal_pointer(&host->drained_vms);

        for (char **key = keys; key && *key; key++) {
            const InventoryVm *vm = g_hash_table_lookup(controller->vms_by_key, *key);

            if (vm && vm->slot != NO_VM && snapshot->vms[vm->slot].host != NO_HOST &&
                final_host(&snapshot->vms[vm->slot]) != host->index)
                homes[vm->slot] = host->index;
        }
        persist_mark_host(controller, host);
    }
    return homes;
}

static void commit(Controller *controller, Batch *batch)
{
    batch_commit(controller, batch);
    executor_enqueue(controller, batch);
    if (controller->effects->id == 0)
        controller->effects->id = batch_goal(batch)->info.batch_id;
}

bool drain_return_vms(Controller *controller, const GPtrArray *hosts)
{
    g_autoptr(Snapshot) snapshot = snapshot_for_planning(controller, controller->now);
    g_autofree int *homes = take_homes(controller, hosts, snapshot);

    /* A VM that has left with its local disks can return only with them. */
    snapshot_allow_copies(snapshot);

    g_autoptr(Plan) plan = planner_return(snapshot, controller->config->policy, homes);
    g_autoptr(GPtrArray) batches = batch_split_plan(controller, plan, false);

    for (guint i = 0; i < batches->len; i++)
        commit(controller, g_steal_pointer(&batches->pdata[i]));
    for (guint i = 0; i < plan->unresolved->len; i++) {
        const Unresolved *item = &g_array_index(plan->unresolved, Unresolved, i);
        Action action = {ACTION_MIGRATE,   CAUSE_OPERATOR,
                         .vm = item->vm,   .from = final_host(&snapshot->vms[item->vm]),
                         .to = item->host, .reason = (char *)"the operator asked for it to return"};
        Batch *batch = batch_new();

        batch_add_action(controller, batch, &action, snapshot);
        commit(controller, batch);
        batch_drop(controller, batch, STAGE_DROPPED, item->reason);
    }
    return controller->effects->id != 0;
}
