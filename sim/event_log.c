#include "sim/event_log.h"

#include "codec/json.h"

static json_t *from_ms(int64_t ms)
{
    return ms == FOREVER ? json_null() : json_real((double)ms / SECOND_MS);
}

static json_t *action_to_json(const Snapshot *cluster, const ActionRecord *action)
{
    const ActionKind *kind = &action_kinds[action->type];
    json_t *event = json_object();

    json_object_set_new(event, "time", from_ms(action->began_ms));
    json_set_text(event, "type", kind->name);
    if (kind->has_vm) {
        json_set_text(event, "vm", cluster->vms[action->vm].spec->name);
        json_set_text(event, "uuid", cluster->vms[action->vm].spec->uuid);
    }
    if (kind->has_source)
        json_set_text(event, "from", cluster->hosts[action->from].spec->name);
    json_set_text(event, kind->has_vm ? "to" : "host", cluster->hosts[action->to].spec->name);
    if (action->type == ACTION_MIGRATE)
        json_object_set_new(event, "done", from_ms(action->done_ms));
    json_set_flag(event, "failed", action->failed);
    json_set_text(event, "reason", action->reason);
    return event;
}

void event_log_write(const World *world, GString *out)
{
    for (guint i = 0; i < world->actions->len; i++) {
        g_autoptr(json_t) event = action_to_json(world->workload->cluster,
                                                 &g_array_index(world->actions, ActionRecord, i));
        g_autofree char *line = json_to_text(event, false);

        g_string_append(out, line);
    }
}
