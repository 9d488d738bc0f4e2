#include "policy_rig.h"

#include "codec/cluster_file.h"
#include "planner/explain.h"
#include "policies/policies.h"

Snapshot *policy_rig_parse(const char *cluster)
{
    g_autoptr(GError) error = NULL;
    Snapshot *snapshot = cluster_file_parse(cluster, &error);

    ck_assert_msg(snapshot, "%s", error ? error->message : "");
    return snapshot;
}

Plan *policy_rig_plan(const char *policy, const char *cluster)
{
    g_autoptr(Snapshot) snapshot = policy_rig_parse(cluster);

    return planner_plan(snapshot, policies_find(policy, NULL));
}

char *policy_rig_actions(const Plan *plan)
{
    GString *text = g_string_new(NULL);

    for (guint n = 0; n < plan->actions->len; n++) {
        const Action *action = &g_array_index(plan->actions, Action, n);

        if (n > 0)
            g_string_append_c(text, ' ');
        if (!action_kinds[action->type].has_vm)
            g_string_append_c(text, action->type == ACTION_POWER_ON ? '+' : '-');
        else
            g_string_append_printf(text, "%s>", plan->snapshot->vms[action->vm].spec->name);
        g_string_append(text, plan->snapshot->hosts[action->to].spec->name);
    }
    return g_string_free(text, false);
}

const char *policy_rig_reason(const Plan *plan, guint action)
{
    ck_assert_uint_lt(action, plan->actions->len);
    return g_array_index(plan->actions, Action, action).reason;
}

const char *policy_rig_unresolved(const Plan *plan)
{
    ck_assert_uint_gt(plan->unresolved->len, 0);
    return g_array_index(plan->unresolved, Unresolved, 0).reason;
}

char *policy_rig_explain(const char *policy, const Plan *plan, int host)
{
    g_autoptr(Explanation) explanation = explain_host(plan, policies_find(policy, NULL), host);

    g_ptr_array_add(explanation->summary, NULL);
    return g_strjoinv(" ", (char **)explanation->summary->pdata);
}
