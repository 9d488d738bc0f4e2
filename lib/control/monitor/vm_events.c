#include "control/monitor/vm_events.h"

#include "control/inventory/host.h"
#include "control/inventory/protection.h"
#include "control/inventory/vm.h"
#include "control/inventory/walk.h"
#include "control/monitor/duplicates.h"
#include "control/monitor/manual_moves.h"
#include "control/monitor/vm_checks.h"
#include "control/state/persist.h"

#define TURNOVER_WINDOWS 12
#define DIRTY_RATE_GOOD_MS HOUR_MS
#define MAX_CHECKS_PER_TICK 32

static void track_host(Controller *controller, InventoryVm *vm)
{
    Location location = vm_locate(vm, controller->now.ms);
    InventoryHost *last_host = location.state == VM_STOPPED ? NULL : location.host;

    manual_moves_check(controller, vm, &location);
    if (last_host)
        turnover_meter_count(controller->turnover, vm->spec->template_name);
    if (last_host == vm->last_host || vm->operation)
        return;
    if (!last_host) {
        turnover_meter_depart(controller->turnover, vm->spec->template_name);
        controller->planning.departures++;
        /* The load of a lost VM is needed to place it. */
        if (location.host && !protection_awaits_restart(controller, vm))
            window_clear(&vm->window);
    } else if (vm->last_host) {
        /* Somebody else migrated it on purpose, so do not move it straight back. */
        vm_note_move(controller, vm, vm->last_host);
    } else if (!vm->request &&
               vm->seen_ms > last_host->watched_since_ms + last_host->report_interval_ms &&
               !host_is_warming(last_host, controller->settings)) {
        turnover_meter_arrive(controller->turnover, vm->spec->template_name);
    }
    vm->last_host = last_host;
}

static bool knows_all_vms(const Controller *controller)
{
    for (guint i = 0; i < controller->hosts->len; i++) {
        if (host_vms_were_lost(controller->hosts->pdata[i]))
            return false;
    }
    return true;
}

bool vm_events_check(Controller *controller)
{
    GPtrArray *vms = controller->vms;
    int64_t now_ms = controller->now.ms;
    guint first = controller->planning.checked_vms;
    guint kept = first;
    guint i = first;
    int checks = 0;

    for (; i < vms->len && kept < first + VMS_PER_TICK; i++) {
        InventoryVm *vm = walk_vm(controller, i);

        duplicates_check_copies(controller, vm);
        if (vm->paused_by_id != 0 && !vm_paused_on(vm) && knows_all_vms(controller)) {
            vm->paused_by_id = 0;
            persist_mark_vm(controller, vm);
        }
        track_host(controller, vm);
        if (now_ms >= vm->measured_ms + DIRTY_RATE_GOOD_MS)
            vm->dirty_bytes_per_s = NAN;
        if (vm_expire(controller, vm) && !protection_awaits_restart(controller, vm)) {
            persist_forget_vm(controller, vm);
            g_hash_table_remove(controller->vms_by_key, vm->key);
            continue;
        }
        if (now_ms >= vm->forecast_stored_ms + HOUR_MS)
            persist_save_forecast(controller, vm);
        if (checks < MAX_CHECKS_PER_TICK)
            checks += vm_checks_send(controller, vm);
        vms->pdata[kept++] = vm;
    }
    g_ptr_array_remove_range(vms, kept, i - kept);
    controller->planning.checked_vms = kept < vms->len ? kept : 0;
    if (kept < vms->len)
        return false;
    duplicates_check_conflicts(controller);
    turnover_meter_end_count(controller->turnover, now_ms,
                             TURNOVER_WINDOWS * controller->settings->window_ms);
    return true;
}
