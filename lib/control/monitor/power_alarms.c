#include "control/monitor/power_alarms.h"

#include "base/strings.h"
#include "control/inventory/host.h"
#include "control/inventory/vm.h"
#include "control/state/persist.h"

/* `name` is the VM's, and may be NULL. */
static void raise_alarm(Controller *controller, InventoryHost *host, const char *name,
                        const char *text)
{
    effects_notice(controller->effects, LEVEL_ERROR, "alarm", host->name, name, "%s", text);
    persist_mark_host(controller, host);
}

static char *describe_late_vm(const InventoryHost *host, const char *name)
{
    if (host->power.state == POWER_STOPPING) {
        return g_strdup_printf("%s was started on %s after that host was asked to power off, and "
                               "will go down with it; migrate it by hand at once, or cancel the "
                               "shutdown on the host",
                               name, host->name);
    }
    return g_strdup_printf("%s was started on %s after that host was asked to power off, and has "
                           "gone down with it; run `placerctl power on %s`, and check the guest",
                           name, host->name, host->name);
}

void power_alarms_note_vms(Controller *controller, InventoryHost *host)
{
    Power *power = &host->power;

    for (guint i = 0; i < host->vms->len; i++) {
        const InventoryVm *vm = host->vms->pdata[i];
        const Observation *observation = vm_observation(vm, host);
        const char *name = vm->spec->name;

        if (observation->state == VM_STOPPED || observation->sampled_ms < power->off_requested_ms ||
            strings_contain(power->late_vms, name))
            continue;

        g_autofree char *text = describe_late_vm(host, name);

        strings_add(&power->late_vms, name);
        raise_alarm(controller, host, name, text);
    }
}

static char *describe_false_reading(const InventoryHost *host)
{
    return g_strdup_printf(
        "the power driver of %s reads off, but the host reports and its libvirt answers; placerd "
        "believes the host and will not power it off; reset its BMC, and check that its `power:` "
        "does not lead to another machine",
        host->name);
}

void power_alarms_note_probe(Controller *controller, InventoryHost *host, const Event *event)
{
    Power *power = &host->power;
    bool host_is_up = event->probed.libvirt_answers && host_is_reporting(host, controller->now.ms);

    if (event->probed.reading == POWER_READING_ON && power->false_offs > 0) {
        power->false_offs = 0;
        persist_mark_host(controller, host);
    }
    if (event->probed.reading != POWER_READING_OFF || !host_is_up ||
        power->false_offs == FALSE_OFFS_FOR_ALARM)
        return;
    if (++power->false_offs == FALSE_OFFS_FOR_ALARM) {
        g_autofree char *text = describe_false_reading(host);

        raise_alarm(controller, host, NULL, text);
    }
}

void power_alarms_note_timeout(Controller *controller, InventoryHost *host, const char *failure,
                               const char *advice)
{
    g_free(host->power.timeout_alarm);
    host->power.timeout_alarm = g_strdup_printf("%s: %s; %s", host->name, failure, advice);
    host->power.alarm_until_ms =
        host->power.state == POWER_ON && host_is_reporting(host, controller->now.ms)
            ? controller->now.ms + controller->settings->power.backoff_ms
            : NEVER;
    raise_alarm(controller, host, NULL, host->power.timeout_alarm);
}

void power_alarms_note_report(Controller *controller, InventoryHost *host)
{
    if (host->power.timeout_alarm && host->power.alarm_until_ms == NEVER) {
        g_clear_pointer(&host->power.timeout_alarm, g_free);
        persist_mark_host(controller, host);
    }
}

static bool is_active_elsewhere(const Controller *controller, const InventoryHost *host,
                                const char *name)
{
    const InventoryVm *vm = inventory_find_vm(controller, name, NULL);

    for (guint i = 0; vm && i < vm->observations->len; i++) {
        const Observation *observation = &g_array_index(vm->observations, Observation, i);

        if (observation->host != host && observation->state != VM_STOPPED && !observation->incoming)
            return true;
    }
    return false;
}

void power_alarms_list(const Controller *controller, const InventoryHost *host, int64_t now_ms,
                       GPtrArray *alarms)
{
    for (GStrv name = host->power.late_vms; name && *name; name++) {
        if (!is_active_elsewhere(controller, host, *name))
            g_ptr_array_add(alarms, describe_late_vm(host, *name));
    }
    if (host_power_reading_is_false(host) && host_is_reporting(host, now_ms))
        g_ptr_array_add(alarms, describe_false_reading(host));
    /* A drain shows that the operator is dealing with the host. */
    if (host->power.timeout_alarm && now_ms < host->power.alarm_until_ms && !host_is_drained(host))
        g_ptr_array_add(alarms, g_strdup(host->power.timeout_alarm));
}
