#include "control/monitor/watch.h"

#include "control/inventory/host.h"
#include "control/inventory/vm.h"
#include "control/monitor/duplicates.h"
#include "control/scheduler/planning.h"
#include "control/state/persist.h"

/* Hosts that fall silent within this time of each other may have been cut off by one fault. */
#define TOGETHER_MS (2 * MINUTE_MS)

#define TURNOVER_WINDOWS 12
#define SAVE_ENERGY_MS (10 * MINUTE_MS)
#define DIRTY_RATE_GOOD_MS HOUR_MS

static bool host_should_report(const InventoryHost *host)
{
    return host->power.state == POWER_ON && (host->reported_ms != LONG_AGO || host->expected);
}

static void note_silence(Controller *controller, InventoryHost *host)
{
    int64_t silent_ms = host_silent_from_ms(host);

    if (!host_should_report(host) || host->silent_since_ms != NEVER)
        return;
    if (controller->now.ms < silent_ms) {
        controller->heartbeat_ms = MIN(controller->heartbeat_ms, silent_ms);
        return;
    }
    /* An earlier process heard it, so a restart does not make a partition look like health. */
    if (host->reported_ms == LONG_AGO) {
        host->silent_since_ms = controller->now.ms;
        return;
    }
    host->silent_since_ms = silent_ms;
    controller->inventory_changed = controller->report_times_due = true;
    effects_notice(controller->effects, LEVEL_WARNING, "host_silent", host->name, NULL,
                   "%s has not reported for %s; it is unknown, and neither source nor target",
                   host->name, units_duration(controller->now.ms - host->reported_ms).text);
    replan_soon(controller);
}

static bool is_relied_on(const InventoryHost *host)
{
    return host_should_report(host) && host->expected && !host_is_drained(host) &&
           host->config->state != HOST_EXCLUDED;
}

/* When more than a third go at once, the likelier fault is placerd's own view of the network. */
static char *describe_partition(const Controller *controller)
{
    int64_t latest_ms = LONG_AGO;
    int relied_on = 0;
    int silent = 0;

    for (guint i = 0; i < controller->hosts->len; i++) {
        const InventoryHost *host = controller->hosts->pdata[i];

        relied_on += is_relied_on(host);
        if (is_relied_on(host) && host->silent_since_ms != NEVER)
            latest_ms = MAX(latest_ms, host->silent_since_ms);
    }
    for (guint i = 0; latest_ms != LONG_AGO && i < controller->hosts->len; i++) {
        const InventoryHost *host = controller->hosts->pdata[i];

        silent += is_relied_on(host) && host->silent_since_ms != NEVER &&
                  (controller->partition || host->silent_since_ms >= latest_ms - TOGETHER_MS);
    }
    if (silent < 2 || 3 * silent <= relied_on)
        return NULL;
    if (controller->now.ms < controller->startup_grace_ms) {
        return g_strdup_printf("placerd has just started, and waits to hear from %d of %d hosts",
                               silent, relied_on);
    }
    return g_strdup_printf("%d of %d hosts fell silent together, so placerd may be the one that is "
                           "cut off; it acts again when they report, or on `placerctl resume "
                           "--accept-silence`",
                           silent, relied_on);
}

static void partition_check(Controller *controller)
{
    char *partition = describe_partition(controller);
    bool changed = !partition != !controller->partition;

    g_free(controller->partition);
    controller->partition = partition;
    if (changed)
        discard_plan(controller);
    if (partition && controller->now.ms < controller->startup_grace_ms) {
        controller->heartbeat_ms = MIN(controller->heartbeat_ms, controller->startup_grace_ms);
        controller_wake_at(controller, controller->heartbeat_ms);
        return;
    }
    if (partition && !controller->partition_alarmed)
        effects_notice(controller->effects, LEVEL_ERROR, "alarm", NULL, NULL, "%s", partition);
    if (!partition && controller->partition_alarmed)
        effects_notice(controller->effects, LEVEL_INFO, "hold_lifted", NULL, NULL,
                       "silent hosts no longer keep placerd from acting");
    controller->partition_alarmed = partition != NULL;
}

static void set_silence_accepted(Controller *controller, InventoryHost *host, bool accepted)
{
    if (host->expected != accepted && host->silence_accepted == accepted)
        return;
    persist_mark_host(controller, host);
    controller->inventory_changed = true;
    host->expected = !accepted;
    host->silence_accepted = accepted;
}

void heartbeat_note_report(Controller *controller, InventoryHost *host, int64_t sampled_ms)
{
    set_silence_accepted(controller, host, false);
    if (host->silent_since_ms == NEVER ||
        controller->now.ms >= sampled_ms + host_heartbeat_timeout_ms(host))
        return;
    host->silent_since_ms = NEVER;
    if (host->reported_ms != LONG_AGO) {
        effects_notice(controller->effects, LEVEL_INFO, "host_heard", host->name, NULL,
                       "%s is reporting again", host->name);
    }
    if (controller->partition)
        partition_check(controller);
}

double energy_host_watts(const InventoryHost *host, int64_t now_ms)
{
    if (host->power.state == POWER_OFF)
        return 0;
    if (host->power.state != POWER_ON)
        return host_watts(host->spec, 0);
    return host_is_reporting(host, now_ms) ? host_watts(host->spec, host->cpu_load) : 0;
}

static void energy_meter(Controller *controller)
{
    Energy *energy = &controller->energy;
    int64_t now_ms = controller->now.ms;
    double elapsed_s = (double)(now_ms - energy->metered_ms) / SECOND_MS;

    energy->used_joules += energy->watts * elapsed_s;
    energy->saved_joules += energy->saved_watts * elapsed_s;
    energy->metered_ms = now_ms;
    energy->watts = 0;
    energy->saved_watts = 0;
    for (guint i = 0; i < controller->hosts->len; i++) {
        const InventoryHost *host = controller->hosts->pdata[i];

        energy->watts += energy_host_watts(host, now_ms);
        if (host->power.state == POWER_OFF)
            energy->saved_watts += host_watts(host->spec, 0);
    }
    controller->unsaved |= now_ms >= energy->saved_ms + SAVE_ENERGY_MS;
}

void heartbeat_check(Controller *controller)
{
    controller->heartbeat_ms = NEVER;
    for (guint i = 0; i < controller->hosts->len; i++)
        note_silence(controller, controller->hosts->pdata[i]);
    controller_wake_at(controller, controller->heartbeat_ms);
    partition_check(controller);
    energy_meter(controller);
}

bool heartbeat_awaits_reports(const Controller *controller, int64_t since_ms)
{
    for (guint i = 0; i < controller->hosts->len; i++) {
        const InventoryHost *host = controller->hosts->pdata[i];

        if (host_should_report(host) && host_is_reporting(host, controller->now.ms) &&
            host->reported_ms < since_ms)
            return true;
    }
    return false;
}

void heartbeat_accept_silence(Controller *controller)
{
    for (guint i = 0; i < controller->hosts->len; i++) {
        InventoryHost *host = controller->hosts->pdata[i];

        if (host->silent_since_ms != NEVER || host->reported_ms == LONG_AGO)
            set_silence_accepted(controller, host, true);
    }
    partition_check(controller);
}

static void track_host(Controller *controller, InventoryVm *vm)
{
    Location location = vm_locate(vm, controller->now.ms);
    InventoryHost *last_host = location.state == VM_STOPPED ? NULL : location.host;

    if (last_host)
        turnover_meter_count(controller->turnover, vm->spec->template_name);
    if (last_host == vm->last_host || vm->operation)
        return;
    if (!last_host) {
        turnover_meter_depart(controller->turnover, vm->spec->template_name);
        controller->planning.departures++;
        if (location.host)
            window_clear(&vm->window);
    } else if (vm->last_host) {
        /* Somebody wanted it there, so do not move it straight back. */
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

void vm_events_check(Controller *controller)
{
    GPtrArray *vms = controller->vms;
    int64_t now_ms = controller->now.ms;
    guint kept = 0;

    duplicates_check(controller);
    for (guint i = 0; i < vms->len; i++) {
        InventoryVm *vm = vms->pdata[i];

        if (vm->paused_by_id != 0 && !vm_paused_on(vm) && knows_all_vms(controller)) {
            vm->paused_by_id = 0;
            persist_mark_vm(controller, vm);
        }
        /* A trial guest lives for seconds, which says nothing of how fast VMs come and go. */
        if (!g_str_equal(vm->key, TRIAL_GUEST_UUID))
            track_host(controller, vm);
        if (now_ms >= vm->measured_ms + DIRTY_RATE_GOOD_MS)
            vm->dirty_bytes_per_s = NAN;
        if (vm_expire(controller, vm)) {
            persist_forget_vm(controller, vm);
            g_hash_table_remove(controller->vms_by_key, vm->key);
            continue;
        }
        if (now_ms >= vm->forecast_saved_ms + HOUR_MS)
            persist_save_forecast(controller, vm);
        vms->pdata[kept++] = vm;
    }
    g_ptr_array_set_size(vms, (int)kept);
    turnover_meter_end_count(controller->turnover, now_ms,
                             TURNOVER_WINDOWS * controller->settings->window_ms);
}
