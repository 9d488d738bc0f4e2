#include "control/inventory/power_limits.h"

#include "base/strings.h"
#include "control/inventory/host.h"
#include "control/inventory/vm.h"
#include "control/monitor/power_alarms.h"
#include "control/state/persist.h"

static const char *host_uuid(const InventoryHost *node)
{
    return node->facts && node->facts->uuid ? node->facts->uuid : "";
}

/* A proof is for one machine and one way to power it off and on. */
static bool has_passed_test(const InventoryHost *node)
{
    const Power *power = &node->power;

    return power->proved_path && g_strcmp0(power->proved_path, node->config->wake_path) == 0 &&
           power->proved_host && (!node->facts || g_str_equal(power->proved_host, host_uuid(node)));
}

void power_limits_note_proof(InventoryHost *node)
{
    replace_text(&node->power.proved_path, node->power.off_path);
    replace_text(&node->power.proved_host, host_uuid(node));
}

bool power_limits_wake_is_proved(const Controller *controller, const InventoryHost *node)
{
    return !controller->settings->power.require_test || node->config->wake_trusted ||
           has_passed_test(node);
}

/* What would go down with the host, and leave nobody to wake it; or NULL. */
static const char *find_own_service(const Controller *controller, const InventoryHost *node)
{
    const char *boot_id = node->config->nested ? NULL : node_boot_id(node);

    if (boot_id && g_strcmp0(boot_id, controller->config->boot_id) == 0)
        return "placerd";
    if (boot_id && strings_contain(controller->daemon_boot_ids, boot_id))
        return "a standby placerd";
    return node->config->runs_etcd ? "a member of etcd" : NULL;
}

/* A snapshot lists a guest once, so the planner cannot see these; with autostart they are a hazard.
 */
static const InventoryVm *find_second_definition(const InventoryHost *node)
{
    for (guint i = 0; i < node->guests->len; i++) {
        const InventoryVm *guest = node->guests->pdata[i];
        const Operation *task = guest->task;
        bool second = task ? task->from != node && task->to != node : guest->sightings->len > 1;

        if (second && guest_sighting(guest, node)->state == VM_STOPPED)
            return guest;
    }
    return NULL;
}

/* Its libvirt is needed to learn what became of the move. */
static const Operation *find_unknown_outcome(const Controller *controller,
                                             const InventoryHost *node)
{
    for (guint i = 0; i < controller->active->len; i++) {
        const Operation *task = controller->active->pdata[i];

        if (task->stuck && (task->from == node || task->to == node))
            return task;
    }
    return NULL;
}

static int cycles_today(const Power *power, int64_t now_ms)
{
    int count = 0;

    for (guint i = 0; i < power->off_times_ms->len; i++)
        count += g_array_index(power->off_times_ms, int64_t, i) > now_ms - DAY_MS;
    return count;
}

static char *why_too_soon(const Power *power, const char *state, int64_t least_ms, int64_t now_ms)
{
    if (now_ms < power->barred_ms) {
        return g_strdup_printf("%s; not tried again for %s", power->barred_because,
                               units_duration(power->barred_ms - now_ms).text);
    }
    if (now_ms < power->since_ms + least_ms) {
        return g_strdup_printf("it has been %s for %s, less than power.min_%s_time of %s", state,
                               units_duration(now_ms - power->since_ms).text, state,
                               units_duration(least_ms).text);
    }
    return NULL;
}

char *power_limits_why_stay_on(const Controller *controller, const InventoryHost *node, Cause cause,
                               bool test, int64_t now_ms)
{
    const PowerSettings *settings = &controller->settings->power;
    const InventoryVm *twice_defined = find_second_definition(node);
    const Operation *unknown = find_unknown_outcome(controller, node);
    const char *service = find_own_service(controller, node);

    if (!node->spec->can_power)
        return g_strdup("it has no power driver");
    if (node->power.state != POWER_ON)
        return g_strdup_printf("it is %s", power_state_name(node->power.state));
    if (service)
        return g_strdup_printf("%s runs on it", service);
    if (power_alarms_reading_is_false(node))
        return g_strdup("its power driver reads off while it runs");
    if (twice_defined) {
        return g_strdup_printf("it holds a second definition of %s, which another host also has",
                               twice_defined->spec->name);
    }
    if (unknown)
        return g_strdup_printf("what became of the move of %s is not known", unknown->op.vm);
    if (!test && !power_limits_wake_is_proved(controller, node))
        return g_strdup("it has not been shown to wake; run `placerctl power test` on it");
    if (cause == CAUSE_OPERATOR)
        return NULL;
    if (settings->max_cycles_per_day != NO_LIMIT &&
        cycles_today(&node->power, now_ms) >= settings->max_cycles_per_day) {
        return g_strdup_printf(
            "it has been switched off %d times in a day (power.max_cycles_per_day)",
            cycles_today(&node->power, now_ms));
    }
    return why_too_soon(&node->power, "on", settings->min_on_ms, now_ms);
}

char *power_limits_why_stay_off(const Controller *controller, const InventoryHost *node,
                                Cause cause, int64_t now_ms)
{
    const Power *power = &node->power;
    int64_t timer_ms = power->slept_ms + node->config->timer_wake_ms;
    bool silent_by_itself = power->state == POWER_ON && !node_is_heard(node, now_ms);

    if (!node->spec->can_power)
        return g_strdup("it has no power driver");
    if (power->state != POWER_OFF && !(silent_by_itself && cause == CAUSE_OPERATOR))
        return g_strdup_printf("it is %s", power_state_name(power->state));
    if (cause == CAUSE_OPERATOR)
        return NULL;
    if (node_is_drained(node) || node->config->state == HOST_EXCLUDED)
        return g_strdup_printf("it is %s", node_is_drained(node) ? "in maintenance" : "excluded");
    if (now_ms < timer_ms) {
        return g_strdup_printf("only its timer wakes it, in %s",
                               units_duration(timer_ms - now_ms).text);
    }
    return why_too_soon(power, "off", controller->settings->power.min_off_ms, now_ms);
}

void power_limits_bar(Controller *controller, InventoryHost *node, const char *because)
{
    node->power.barred_ms = controller->now.ms + controller->settings->power.backoff_ms;
    replace_text(&node->power.barred_because, because);
    durable_mark_node(controller, node);
}

void power_limits_note_cycle(Power *power, int64_t now_ms)
{
    while (power->off_times_ms->len > 0 &&
           g_array_index(power->off_times_ms, int64_t, 0) <= now_ms - DAY_MS)
        g_array_remove_index(power->off_times_ms, 0);
    g_array_append_val(power->off_times_ms, now_ms);
}

/* Whether a guest would go down if the host's power driver led to some other host. */
static bool others_may_have_guests(const Controller *controller, const InventoryHost *node)
{
    for (guint i = 0; i < controller->nodes->len; i++) {
        const InventoryHost *other = controller->nodes->pdata[i];

        if (other == node)
            continue;
        if (!node_is_heard(other, controller->now.ms) && !node_was_put_to_sleep(other))
            return true;
        for (guint j = 0; j < other->guests->len; j++) {
            if (guest_sighting(other->guests->pdata[j], other)->state != VM_STOPPED)
                return true;
        }
    }
    return false;
}

bool power_limits_must_identify(const Controller *controller, const InventoryHost *node)
{
    return !power_limits_wake_is_proved(controller, node) &&
           others_may_have_guests(controller, node);
}
