#include "control/scheduler/problems.h"

#include "control/inventory/host.h"
#include "control/inventory/protection.h"
#include "control/inventory/restartable.h"
#include "planner/policy_api.h"

static void keep_since(int64_t *since_ms, bool holds, int64_t now_ms)
{
    *since_ms = holds ? MIN(*since_ms, now_ms) : NEVER;
}

static void announce_overload(Controller *controller, const InventoryHost *host, Resource resource,
                              double load)
{
    effects_notice(controller->effects, LEVEL_INFO, "overload", host->name, NULL,
                   "%s is overloaded: %s at %s over the last %s, above %s", host->name,
                   resources[resource].label, units_share(load).text,
                   units_duration(controller->settings->window_ms).text,
                   units_share(host->thresholds.of[resource].high).text);
}

static void track_load_conditions(Controller *controller, InventoryHost *host, const Host *planned,
                                  const HostLoad *load)
{
    bool measured = planned->state == HOST_UP && !planned->warming && !planned->booting;
    bool over = false;
    bool under = measured;

    for (Resource resource = 0; measured && resource < RESOURCE_COUNT; resource++) {
        const Threshold *threshold = &host->thresholds.of[resource];

        if (load->of[resource] > threshold->high) {
            if (!over && host->overloaded_since_ms == NEVER)
                announce_overload(controller, host, resource, load->of[resource]);
            over = true;
        }
        under &= load->of[resource] < threshold->low;
    }
    keep_since(&host->overloaded_since_ms, over, controller->planning.began_ms);
    keep_since(&host->underloaded_since_ms, under, controller->planning.began_ms);
}

/* Takes over `key`. */
static bool is_new(const Planning *planning, GHashTable *found, char *key)
{
    bool logged = g_hash_table_contains(planning->logged, key);

    return g_hash_table_add(found, key) && !logged;
}

/* Every restart waits a moment for the other hosts' reports, which is not worth a warning. */
static bool is_about_to_restart(const Controller *controller, const Plan *plan,
                                const Unresolved *item)
{
    if (item->kind != CAUSE_RECOVERY)
        return false;

    const InventoryVm *vm = g_hash_table_lookup(controller->vms_by_key,
                                                vm_spec_key(plan->snapshot->vms[item->vm].spec));

    if (!vm || !protection_awaits_restart(controller, vm))
        return true;

    bool transient = false;
    g_autofree char *why = restartable_why_wait(controller, vm, &transient);

    return transient || (!why && plan->snapshot->vms[item->vm].frozen);
}

/* Failover capacity seems short after every start, until the hosts have reported. */
static bool is_premature(const Controller *controller, const Unresolved *item)
{
    for (guint i = 0; item->kind == CAUSE_FAILOVER && i < controller->hosts->len; i++) {
        if (host_is_awaited(controller, controller->hosts->pdata[i]))
            return true;
    }
    return false;
}

static void announce_problems(Controller *controller, const Plan *plan)
{
    Planning *planning = &controller->planning;
    GHashTable *found = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);

    for (guint i = 0; i < plan->unresolved->len; i++) {
        const Unresolved *item = &g_array_index(plan->unresolved, Unresolved, i);
        const char *host =
            item->host == NO_HOST ? NULL : plan->snapshot->hosts[item->host].spec->name;
        const char *vm = item->vm == NO_VM ? NULL : plan->snapshot->vms[item->vm].spec->name;

        if (!is_about_to_restart(controller, plan, item) && !is_premature(controller, item) &&
            is_new(planning, found,
                   g_strdup_printf("%d %d %s", item->kind, item->host, item->subject))) {
            effects_notice(controller->effects, LEVEL_WARNING, "unresolved", host, vm,
                           "unresolved %s (%s): %s", cause_names[item->kind], item->subject,
                           item->reason);
        }
    }
    for (guint i = 0; i < plan->warnings->len; i++) {
        const char *warning = plan->warnings->pdata[i];

        if (is_new(planning, found, g_strdup(warning)))
            effects_notice(controller->effects, LEVEL_WARNING, "warning", NULL, NULL, "%s",
                           warning);
    }
    g_hash_table_unref(planning->logged);
    planning->logged = found;
}

/*
 * Whether time alone may resolve a problem, as when a cooldown ends or a price falls. An overload
 * otherwise waits for the next report, which shows whether it has lasted.
 */
static bool may_pass_with_time(const Controller *controller, const Plan *plan)
{
    for (guint i = 0; i < plan->unresolved->len; i++) {
        if (g_array_index(plan->unresolved, Unresolved, i).kind != CAUSE_OVERLOAD ||
            controller->config->policy->time_dependent)
            return true;
    }
    return false;
}

void problems_take(Controller *controller, const Plan *plan)
{
    for (guint i = 0; i < controller->hosts->len; i++)
        track_load_conditions(controller, controller->hosts->pdata[i], &plan->snapshot->hosts[i],
                              &plan->before[i]);
    announce_problems(controller, plan);
    controller->planning.dirty |= may_pass_with_time(controller, plan);
}
