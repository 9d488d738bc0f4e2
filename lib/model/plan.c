#include "model/plan.h"

static void clear_action(void *action)
{
    g_free(((Action *)action)->reason);
}

static void clear_unresolved(void *data)
{
    Unresolved *unresolved = data;

    g_free(unresolved->subject);
    g_free(unresolved->reason);
}

Plan *plan_new(Snapshot *snapshot)
{
    Plan *plan = g_atomic_rc_box_new0(Plan);

    plan->snapshot = snapshot_ref(snapshot);
    plan->actions = g_array_new(FALSE, TRUE, sizeof(Action));
    g_array_set_clear_func(plan->actions, clear_action);
    plan->unresolved = g_array_new(FALSE, TRUE, sizeof(Unresolved));
    g_array_set_clear_func(plan->unresolved, clear_unresolved);
    plan->warnings = g_ptr_array_new_with_free_func(g_free);
    plan->before = g_new0(HostLoad, snapshot->host_count);
    plan->after = g_new0(HostLoad, snapshot->host_count);
    plan->dirty_wanted = g_array_new(FALSE, FALSE, sizeof(int));
    return plan;
}

Plan *plan_ref(Plan *plan)
{
    return g_atomic_rc_box_acquire(plan);
}

static void clear_plan(void *data)
{
    Plan *plan = data;

    snapshot_unref(plan->snapshot);
    g_array_unref(plan->actions);
    g_array_unref(plan->unresolved);
    g_ptr_array_unref(plan->warnings);
    g_free(plan->before);
    g_free(plan->after);
    g_array_unref(plan->dirty_wanted);
}

void plan_unref(Plan *plan)
{
    if (plan)
        g_atomic_rc_box_release_full(plan, clear_plan);
}

static bool knows_failover(const Plan *plan)
{
    for (int i = 0; i < plan->snapshot->host_count; i++) {
        HostState state = plan->snapshot->hosts[i].state;

        if (state == HOST_UP || state == HOST_MAINTENANCE)
            return true;
    }
    return false;
}

PlanSummary *plan_summary_new(const Plan *plan)
{
    PlanSummary summary = {
        .settings = settings_ref(plan->snapshot->settings),
        .wall_ms = plan->snapshot->wall_ms,
        .unresolved = g_array_ref(plan->unresolved),
        .warnings = g_ptr_array_ref(plan->warnings),
        .failover_capacity = knows_failover(plan) ? plan->failover_capacity : -1,
    };

    return g_memdup2(&summary, sizeof summary);
}

void plan_summary_free(PlanSummary *summary)
{
    settings_unref(summary->settings);
    g_array_unref(summary->unresolved);
    g_ptr_array_unref(summary->warnings);
    g_free(summary);
}
