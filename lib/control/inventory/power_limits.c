#include "control/inventory/power_limits.h"

#include "base/strings.h"
#include "control/inventory/host.h"
#include "control/inventory/vm.h"
#include "control/state/persist.h"

static const char *host_uuid(const InventoryHost *host)
{
    return host->facts && host->facts->uuid ? host->facts->uuid : "";
}

/* A passed test holds only for the same machine and the same power driver settings. */
static bool has_passed_test(const InventoryHost *host)
{
    const Power *power = &host->power;

    return power->proved_path && g_strcmp0(power->proved_path, host->config->wake_path) == 0 &&
           power->proved_host && (!host->facts || g_str_equal(power->proved_host, host_uuid(host)));
}

void power_limits_note_proof(InventoryHost *host)
{
    replace_text(&host->power.proved_path, host->power.off_path);
    replace_text(&host->power.proved_host, host_uuid(host));
}

bool power_limits_wake_is_proved(const Controller *controller, const InventoryHost *host)
{
    return !controller->settings->power.require_test || host->config->wake_trusted ||
           has_passed_test(host);
}

/*
 * A snapshot lists each VM once, so the planner cannot see a second definition. With autostart,
 * that would start a second copy when the host boots.
 */
static const InventoryVm *find_second_definition(const InventoryHost *host)
{
    for (guint i = 0; i < host->vms->len; i++) {
        const InventoryVm *vm = host->vms->pdata[i];
        const Operation *op = vm->operation;
        bool second = op ? op->from != host && op->to != host : vm->observations->len > 1;

        /* A VM that is to be restarted is listed on no host. */
        second |= vm->protection && vm->protection->lost;
        if (second && vm_observation(vm, host)->state == VM_STOPPED)
            return vm;
    }
    return NULL;
}

/* A stalled operation on the host, whose libvirt is needed to learn the outcome; or NULL. */
static const Operation *find_unknown_outcome(const Controller *controller,
                                             const InventoryHost *host)
{
    for (guint i = 0; i < controller->running->len; i++) {
        const Operation *op = controller->running->pdata[i];

        if (op->stalled && (op->from == host || op->to == host))
            return op;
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
    if (now_ms < power->backoff_ms) {
        return g_strdup_printf("%s; not tried again for %s", power->backoff_reason,
                               units_duration(power->backoff_ms - now_ms).text);
    }
    if (now_ms < power->since_ms + least_ms) {
        return g_strdup_printf("it has been %s for %s, less than power.min_%s_time of %s", state,
                               units_duration(now_ms - power->since_ms).text, state,
                               units_duration(least_ms).text);
    }
    return NULL;
}

char *power_limits_why_stay_on(const Controller *controller, const InventoryHost *host, Cause cause,
                               bool test, int64_t now_ms)
{
    const PowerSettings *settings = &controller->settings->power;
    const InventoryVm *twice_defined = find_second_definition(host);
    const Operation *unknown = find_unknown_outcome(controller, host);
    const char *service = host_own_service(controller, host);

    if (!host->spec->can_power)
        return g_strdup("it has no power driver");
    if (host->power.state != POWER_ON)
        return g_strdup_printf("it is %s", power_state_names[host->power.state]);
    if (service)
        return g_strdup_printf("%s runs on it", service);
    if (host_power_reading_is_false(host))
        return g_strdup("its power driver reads off while it runs");
    if (twice_defined) {
        return g_strdup_printf("it holds a second definition of %s, which another host also has",
                               twice_defined->spec->name);
    }
    if (unknown)
        return g_strdup_printf("the outcome of %s's migration is unknown", unknown->info.vm);
    if (!test && !power_limits_wake_is_proved(controller, host))
        return g_strdup("it has not passed a power test; run `placerctl power test` on it");
    if (cause == CAUSE_OPERATOR)
        return NULL;
    if (settings->max_cycles_per_day != NO_LIMIT &&
        cycles_today(&host->power, now_ms) >= settings->max_cycles_per_day) {
        return g_strdup_printf(
            "it has been powered off %d times in a day (power.max_cycles_per_day)",
            cycles_today(&host->power, now_ms));
    }
    return why_too_soon(&host->power, "on", settings->min_on_ms, now_ms);
}

char *power_limits_why_stay_off(const Controller *controller, const InventoryHost *host,
                                Cause cause, int64_t now_ms)
{
    const Power *power = &host->power;
    int64_t timer_ms = power->off_requested_ms + host->config->timer_wake_ms;
    bool silent_by_itself = power->state == POWER_ON && !host_is_reporting(host, now_ms);

    if (host->recovery.operation)
        return g_strdup("it is being fenced");
    if (host->recovery.fenced && cause != CAUSE_OPERATOR)
        return g_strdup("it was fenced, so only `placerctl power on` powers it on");
    if (!host->spec->can_power && !host->recovery.cut_by)
        return g_strdup("it has no power driver");
    if (power->state != POWER_OFF && !(silent_by_itself && cause == CAUSE_OPERATOR))
        return g_strdup_printf("it is %s", power_state_names[power->state]);
    if (cause == CAUSE_OPERATOR)
        return NULL;
    if (host_is_drained(host) || host->config->state == HOST_EXCLUDED)
        return g_strdup_printf("it is %s", host_is_drained(host) ? "in maintenance" : "excluded");
    if (now_ms < timer_ms) {
        return g_strdup_printf("only its timer powers it on, in %s",
                               units_duration(timer_ms - now_ms).text);
    }
    return why_too_soon(power, "off", controller->settings->power.min_off_ms, now_ms);
}

void power_limits_back_off(Controller *controller, InventoryHost *host, const char *because)
{
    host->power.backoff_ms = controller->now.ms + controller->settings->power.backoff_ms;
    replace_text(&host->power.backoff_reason, because);
    persist_mark_host(controller, host);
}

void power_limits_note_cycle(Power *power, int64_t now_ms)
{
    while (power->off_times_ms->len > 0 &&
           g_array_index(power->off_times_ms, int64_t, 0) <= now_ms - DAY_MS)
        g_array_remove_index(power->off_times_ms, 0);
    g_array_append_val(power->off_times_ms, now_ms);
}

bool power_limits_others_may_have_vms(const Controller *controller, const InventoryHost *host)
{
    for (guint i = 0; i < controller->hosts->len; i++) {
        const InventoryHost *other = controller->hosts->pdata[i];

        if (other == host)
            continue;
        if (!host_is_reporting(other, controller->now.ms) && !host_was_powered_off(other))
            return true;
        if (host_has_active_vms(other))
            return true;
    }
    return false;
}

bool power_limits_must_identify(const Controller *controller, const InventoryHost *host)
{
    return !power_limits_wake_is_proved(controller, host) &&
           power_limits_others_may_have_vms(controller, host);
}
