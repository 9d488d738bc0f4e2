#include "policies/auto/movable.h"

#include "planner/ledger/priority.h"
#include "policies/auto/cost.h"

static void add(MovableSet *movable, int vm)
{
    Ledger *ledger = movable->ledger;
    g_auto(MoveGroup) group = move_group_make(ledger, vm, CAUSE_BALANCE, 0);

    if (group.blocked.code || priority_level_of_group(ledger, &group) > movable->level)
        return;

    MovableVm entry = {imbalance_group_amounts(ledger, &group), cost_of_group(ledger, &group).cost,
                       group.ordinary_bytes, vm, group.count};
    g_array_append_val(movable->vms[group.from], entry);
}

static void drop(GArray *vms, int vm)
{
    for (guint n = 0; n < vms->len; n++) {
        if (g_array_index(vms, MovableVm, n).vm == vm) {
            g_array_remove_index(vms, n);
            return;
        }
    }
}

MovableSet movable_make(Ledger *ledger, int level)
{
    MovableSet movable = {ledger, level, g_new(GArray *, ledger->host_count)};

    for (int host = 0; host < ledger->host_count; host++)
        movable.vms[host] =
            g_array_sized_new(false, false, sizeof(MovableVm), ledger->hosts[host].vm_count);
    for (int vm = 0; vm < ledger->vm_count; vm++)
        if (ledger->vms[vm].host != NO_HOST && !ledger->vms[vm].stopped)
            add(&movable, vm);
    return movable;
}

void movable_clear(MovableSet *movable)
{
    for (int host = 0; host < movable->ledger->host_count; host++)
        g_array_unref(movable->vms[host]);
    g_clear_pointer(&movable->vms, g_free);
}

void movable_update(MovableSet *movable, Mark mark)
{
    for (Mark n = mark; n < ledger_mark(movable->ledger); n++) {
        const Action *action = &ledger_step(movable->ledger, n)->action;

        drop(movable->vms[action->from], action->vm);
        add(movable, action->vm);
    }
}
