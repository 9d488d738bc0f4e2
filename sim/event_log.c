#include "sim/event_log.h"

#include "codec/json.h"

static json_t *from_ms(int64_t ms)
{
    return ms == FOR_EVER ? json_null() : json_real((double)ms / SECOND_MS);
}

static json_t *deed_to_json(const Snapshot *cluster, const Deed *deed)
{
    json_t *event = json_object();

    json_object_set_new(event, "time", from_ms(deed->began_ms));
    json_set_text(event, "type", action_kinds[deed->type].name);
    if (deed->vm != NO_VM) {
        json_set_text(event, "vm", cluster->vms[deed->vm].spec->name);
        json_set_text(event, "uuid", cluster->vms[deed->vm].spec->uuid);
    }
    if (deed->from != NO_HOST)
        json_set_text(event, "from", cluster->hosts[deed->from].spec->name);
    json_set_text(event, deed->vm == NO_VM ? "host" : "to", cluster->hosts[deed->to].spec->name);
    if (deed->type == ACTION_MIGRATE)
        json_object_set_new(event, "done", from_ms(deed->done_ms));
    json_set_flag(event, "failed", deed->failed);
    json_set_text(event, "reason", deed->reason);
    return event;
}

void event_log_write(const World *world, GString *out)
{
    for (guint i = 0; i < world->deeds->len; i++) {
        g_autoptr(json_t) event =
            deed_to_json(world->workload->cluster, &g_array_index(world->deeds, Deed, i));
        g_autofree char *line = json_to_text(event, false);

        g_string_append(out, line);
    }
}
