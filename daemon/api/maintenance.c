/* The routes through which a client runs a rolling maintenance. */
#include "base/message.h"
#include "base/units.h"
#include "daemon/api/handlers.h"
#include "daemon/api/order.h"

#define DEFAULT_TIMEOUT_MS (30 * MINUTE_MS)

json_t *encode_maintenance(const Controller *controller)
{
    const MaintenanceInfo *info = controller_maintenance(controller);

    if (info->state == MAINTENANCE_NONE)
        return json_null();

    g_autoptr(GArray) hosts = controller_maintenance_hosts(controller);
    json_t *list = json_array();

    // clang-format off
    for (guint i = 0; i < hosts->len; i++) {
        const MaintenanceHost *host = &g_array_index(hosts, MaintenanceHost, i);

        json_array_append_new(list, json_pack(
            "{s:o, s:o, s:s, s:b, s:o}",
            "name", json_from_text(host->name),
            "uri", json_from_text(host->uri),
            "stage", maintain_stage_names[host->stage],
            "failed", host->failed,
            "detail", json_from_text(host->detail)));
    }
    return json_pack(
        "{s:I, s:s, s:o, s:o, s:i, s:o, s:o, s:o, s:o}",
        "id", (json_int_t)info->id,
        "state", maintenance_state_names[info->state],
        "user", json_from_text(info->user),
        "reason", json_from_text(info->reason),
        "parallel", info->options.parallel,
        "started", json_from_time(info->started_wall_ms),
        "ended", json_from_time(info->ended_wall_ms),
        "detail", json_from_text(info->detail),
        "hosts", list);
    // clang-format on
}

static void on_answer(void *data, const Effects *effects, const GError *error)
{
    Call *call = data;

    if (error) {
        call_end(call, reply_error(error));
        return;
    }

    json_t *answer = json_pack("{s:o, s:o}", "time", json_from_time(loop_now(call->loop).wall_ms),
                               "maintenance", encode_maintenance(loop_controller(call->loop)));

    if (call->route->event == EVENT_MAINTAIN)
        json_object_set_new(answer, "session", json_integer(effects->id));
    if (call->route->is_order)
        order_add_changed(answer, effects->unchanged);
    call_end(call, reply_json(answer));
}

static bool read_options(const json_t *params, MaintenanceOptions *options, GError **error)
{
    const char *timeout = json_get_text(params, "timeout");

    *options = (MaintenanceOptions){
        .parallel = (int)CLAMP(json_get_integer(params, "parallel"), 1, G_MAXINT),
        .timeout_ms = DEFAULT_TIMEOUT_MS,
        .reboot = json_get_flag(params, "reboot"),
        .health = json_get_flag(params, "health"),
        .with_stopped = json_get_flag(params, "stopped"),
        .copy_storage = json_get_flag(params, "copy_storage"),
    };
    if (!timeout || units_parse_duration(timeout, &options->timeout_ms, error))
        return true;
    g_prefix_error(error, "timeout: ");
    return false;
}

/* Members that the event does not use stay unset, because the route admits no such parameters. */
void handle_maintenance(Call *call)
{
    const json_t *params = call->params;
    bool is_step = call->route->event == EVENT_MAINTAIN_STEP;
    g_autofree const char **hosts = json_get_texts(params, is_step ? "running" : "hosts");
    const char *failure = json_get_text(params, "error");
    g_autofree char *shortened = failure ? message_shorten(g_strdup(failure)) : NULL;
    g_autoptr(GError) error = NULL;
    Event event = {
        .type = call->route->event,
        .id = json_get_integer(params, "session"),
        .error = shortened,
        .request.hosts = hosts,
        .request.host = json_get_text(params, "host"),
        .request.reason = json_get_text(params, "reason"),
        .request.resume = json_get_flag(params, "resume"),
        .request.stopping = json_get_flag(params, "stopping"),
        .request.interrupted = json_get_flag(params, "interrupted"),
    };

    if (read_options(params, &event.request.maintenance, &error))
        call_order(call, &event, on_answer);
    else
        call_end(call, reply_error(error));
}
