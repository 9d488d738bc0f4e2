#include "query/query.h"

#include "codec/plan_json.h"

json_t *query_plan(Snapshot *snapshot, const json_t *params, GError **error)
{
    const Policy *policy = what_if_apply(snapshot, params, error);
    g_autoptr(Plan) plan = policy ? planner_plan(snapshot, policy) : NULL;

    return plan ? plan_to_json(plan) : NULL;
}
