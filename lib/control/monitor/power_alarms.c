#include "control/monitor/power_alarms.h"

#include "base/strings.h"
#include "control/inventory/host.h"
#include "control/inventory/vm.h"
#include "control/state/persist.h"

/* One reading may be out of date by the time that libvirt has been asked. */
#define FALSE_OFFS_FOR_ALARM 2

/* `vm` may be NULL. */
static void raise_alarm(Controller *controller, InventoryHost *node, const char *vm,
                        const char *text)
{
    effects_notice(controller->effects, LEVEL_ERROR, "alarm", node->name, vm, "%s", text);
    durable_mark_node(controller, node);
}

static char *describe_late_guest(const InventoryHost *node, const char *vm)
{
    if (node->power.state == POWER_STOPPING) {
        return g_strdup_printf("%s was started on %s after that host was asked to power off, and "
                               "will go down with it; migrate it by hand at once, or cancel the "
                               "shutdown on the host",
                               vm, node->name);
    }
    return g_strdup_printf("%s was started on %s after that host was asked to power off, and has "
                           "gone down with it; run `placerctl power on %s`, and check the guest",
                           vm, node->name, node->name);
}

void power_alarms_note_guests(Controller *controller, InventoryHost *node)
{
    Power *power = &node->power;

    for (guint i = 0; i < node->guests->len; i++) {
        const InventoryVm *guest = node->guests->pdata[i];
        const Observation *sighting = guest_sighting(guest, node);
        const char *vm = guest->spec->name;

        if (sighting->state == VM_STOPPED || sighting->sampled_ms < power->slept_ms ||
            strings_contain(power->late_guests, vm))
            continue;

        g_autofree char *text = describe_late_guest(node, vm);

        strings_add(&power->late_guests, vm);
        raise_alarm(controller, node, vm, text);
    }
}

static char *describe_false_reading(const InventoryHost *node)
{
    return g_strdup_printf(
        "the power driver of %s reads off, but the host reports and its libvirt answers; placerd "
        "believes the host and will not power it off; reset its BMC, and check that its `power:` "
        "does not lead to another machine",
        node->name);
}

bool power_alarms_reading_is_false(const InventoryHost *node)
{
    return node->spec->can_power && node->power.false_offs == FALSE_OFFS_FOR_ALARM;
}

void power_alarms_note_probe(Controller *controller, InventoryHost *node, const Event *probe)
{
    Power *power = &node->power;
    bool host_is_up = probe->libvirt_answers && node_is_heard(node, controller->now.ms);

    if (probe->reading == POWER_READING_ON && power->false_offs > 0) {
        power->false_offs = 0;
        durable_mark_node(controller, node);
    }
    if (probe->reading != POWER_READING_OFF || !host_is_up ||
        power->false_offs == FALSE_OFFS_FOR_ALARM)
        return;
    if (++power->false_offs == FALSE_OFFS_FOR_ALARM) {
        g_autofree char *text = describe_false_reading(node);

        raise_alarm(controller, node, NULL, text);
    }
}

void power_alarms_note_timeout(Controller *controller, InventoryHost *node, const char *failure,
                               const char *advice)
{
    g_free(node->power.timeout_alarm);
    node->power.timeout_alarm = g_strdup_printf("%s: %s; %s", node->name, failure, advice);
    node->power.alarm_until_ms =
        node->power.state == POWER_ON && node_is_heard(node, controller->now.ms)
            ? controller->now.ms + controller->settings->power.backoff_ms
            : NEVER;
    raise_alarm(controller, node, NULL, node->power.timeout_alarm);
}

void power_alarms_note_report(Controller *controller, InventoryHost *node)
{
    if (node->power.timeout_alarm && node->power.alarm_until_ms == NEVER) {
        g_clear_pointer(&node->power.timeout_alarm, g_free);
        durable_mark_node(controller, node);
    }
}

static bool is_active_elsewhere(const Controller *controller, const InventoryHost *node,
                                const char *vm)
{
    const InventoryVm *guest = guest_find(controller, vm, NULL);

    for (guint i = 0; guest && i < guest->sightings->len; i++) {
        const Observation *sighting = &g_array_index(guest->sightings, Observation, i);

        if (sighting->node != node && sighting->state != VM_STOPPED && !sighting->incoming)
            return true;
    }
    return false;
}

void power_alarms_list(const Controller *controller, const InventoryHost *node, int64_t now_ms,
                       GPtrArray *alarms)
{
    for (GStrv vm = node->power.late_guests; vm && *vm; vm++) {
        if (!is_active_elsewhere(controller, node, *vm))
            g_ptr_array_add(alarms, describe_late_guest(node, *vm));
    }
    if (power_alarms_reading_is_false(node) && node_is_heard(node, now_ms))
        g_ptr_array_add(alarms, describe_false_reading(node));
    /* A drain says that a person has taken the host in hand. */
    if (node->power.timeout_alarm && now_ms < node->power.alarm_until_ms && !node_is_drained(node))
        g_ptr_array_add(alarms, g_strdup(node->power.timeout_alarm));
}
