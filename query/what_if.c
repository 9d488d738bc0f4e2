/* Applies what-if parameters to a snapshot, and plans with them. */
#include "query/query.h"

#include "codec/plan_json.h"
#include "codec/tables.h"
#include "policies/policies.h"

void what_if_drain(Snapshot *snapshot, int host)
{
    Host *drained = &snapshot->hosts[host];

    /* A host that is not reporting still cannot be a source, and one that is off has no VMs. */
    if (drained->state == HOST_OFF && !drained->stay_off)
        drained->stay_off = g_strdup("it is drained");
    else if (drained->state != HOST_OFF && drained->state != HOST_UNKNOWN)
        drained->state = HOST_MAINTENANCE;
}

static bool change_settings(Snapshot *snapshot, const json_t *params, GError **error)
{
    Settings *settings = settings_copy(snapshot->settings);
    const char *policy = json_get_text(params, "policy");

    settings_unref(snapshot->settings);
    snapshot->settings = settings;
    JSON_EACH (assignment, json_object_get(params, "set")) {
        if (!settings_assign(settings, json_string_value(assignment), error))
            return false;
    }
    if (policy) {
        g_free(settings->policy);
        settings->policy = g_strdup(policy);
    }
    return true;
}

static bool change_hosts(Snapshot *snapshot, const json_t *names, void (*change)(Snapshot *, int),
                         GError **error)
{
    JSON_EACH (name, names) {
        int host = snapshot_find_host(snapshot, json_string_value(name), error);

        if (host == NO_HOST)
            return false;
        change(snapshot, host);
    }
    return true;
}

const Policy *what_if_apply(Snapshot *snapshot, const json_t *params, GError **error)
{
    if (!change_settings(snapshot, params, error) ||
        !change_hosts(snapshot, json_object_get(params, "fail"), snapshot_fail_host, error) ||
        !change_hosts(snapshot, json_object_get(params, "drain"), what_if_drain, error))
        return NULL;
    return policies_find(snapshot->settings->policy, error);
}

json_t *query_plan(Snapshot *snapshot, const json_t *params, GError **error)
{
    const Policy *policy = what_if_apply(snapshot, params, error);
    g_autoptr(Plan) plan = policy ? planner_plan(snapshot, policy) : NULL;

    return plan ? plan_to_json(plan) : NULL;
}
