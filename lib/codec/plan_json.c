#include "codec/plan_json.h"

#include "codec/json.h"

static json_t *action_json(const Snapshot *snapshot, const Action *action)
{
    const ActionKind *kind = &action_kinds[action->type];
    json_t *object = json_pack("{s:s}", "type", kind->name);

    if (kind->has_vm) {
        json_set_text(object, "vm", snapshot->vms[action->vm].spec->name);
        json_set_text(object, "uuid", snapshot->vms[action->vm].spec->uuid);
    }
    if (kind->has_source)
        json_set_text(object, "from", snapshot->hosts[action->from].spec->name);
    json_set_text(object, kind->has_vm ? "to" : "host", snapshot->hosts[action->to].spec->name);
    json_object_set_new(object, "cause", json_string(cause_names[action->cause]));
    json_object_set_new(object, "batch", json_integer(action->batch));
    json_object_set_new(object, "reason", json_from_text(action->reason));
    return object;
}

static json_t *unresolved_json(const Unresolved *item)
{
    return json_pack("{s:s, s:o, s:o}", "kind", cause_names[item->kind], "subject",
                     json_from_text(item->subject), "reason", json_from_text(item->reason));
}

static json_t *load_json(const HostSpec *spec, const HostLoad *load)
{
    json_t *object = json_object();

    for (Resource r = 0; r < RESOURCE_COUNT; r++)
        if (resource_counts_on(r, spec))
            json_object_set_new(object, resources[r].key, json_from_rounded(load->of[r]));
    json_object_set_new(object, "allocated", json_from_rounded(load->allocated));
    return object;
}

static json_t *host_json(const Plan *plan, int index)
{
    const Host *host = &plan->snapshot->hosts[index];

    return json_pack("{s:o, s:s, s:o, s:o}", "name", json_from_text(host->spec->name), "state",
                     host_state_name(host->state), "before",
                     load_json(host->spec, &plan->before[index]), "after",
                     load_json(host->spec, &plan->after[index]));
}

json_t *plan_to_json(const Plan *plan)
{
    const Snapshot *snapshot = plan->snapshot;
    json_t *actions = json_array();
    json_t *unresolved = json_array();
    json_t *warnings = json_from_texts((char **)plan->warnings->pdata, plan->warnings->len);
    json_t *hosts = json_array();

    for (guint i = 0; i < plan->actions->len; i++)
        json_array_append_new(actions,
                              action_json(snapshot, &g_array_index(plan->actions, Action, i)));
    for (guint i = 0; i < plan->unresolved->len; i++)
        json_array_append_new(unresolved,
                              unresolved_json(&g_array_index(plan->unresolved, Unresolved, i)));
    for (int i = 0; i < snapshot->host_count; i++)
        json_array_append_new(hosts, host_json(plan, i));
    return json_pack("{s:o, s:o, s:o, s:o, s:{s:i, s:i}, s:o}", "policy",
                     json_from_text(snapshot->settings->policy), "actions", actions, "unresolved",
                     unresolved, "warnings", warnings, "failover", "wanted",
                     snapshot->settings->failover, "room", plan->failover_capacity, "hosts", hosts);
}
