#include "daemon/api/routes.h"

#include "daemon/api/handlers.h"
#include "daemon/api/history.h"
#include "daemon/web/web.h"
#include "query/query.h"

/* Serves the dashboard's files. */
static void handle_page(Call *call)
{
    const WebFile *file = web_find(call->path);

    call_end(call, reply_text(web_media_type(file), g_strdup(file->text)));
}

static void handle_history(Call *call)
{
    history_answer(call, routes);
}

// clang-format off
#define PARAMS(...) .params = (const Param[]){__VA_ARGS__, {0}}
#define NO_PARAMS .params = (const Param[]){{0}}
#define ORDER(...) .is_order = true, PARAMS(__VA_ARGS__, MAY("reason", TEXT))
#define BARE_ORDER .is_order = true, PARAMS(MAY("reason", TEXT))
#define MAY(name, type) {name, PARAM_##type, false}
#define MUST(name, type) {name, PARAM_##type, true}
#define WHAT_IFS MAY("drain", TEXTS), MAY("fail", TEXTS), MAY("set", TEXTS), MAY("policy", TEXT)
#define NEW_VM MAY("vcpus", NUMBER), MAY("memory", TEXT), MAY("cpu_used", TEXT), \
               MAY("template", TEXT), MAY("name", TEXT), MAY("tag", TEXTS)
#define MANY_HOSTS .max_body_bytes = HTTP_HOSTS_BODY_BYTES
#define PAGE(type) MAY("after", type), MAY("limit", NUMBER)
#define PERIOD MAY("since", TEXT), MAY("until", TEXT), MAY("step", TEXT)

const Route routes[] = {
    {"GET", "/metrics", handle_metrics, false, NO_PARAMS},
    {"GET", "/healthz", handle_health, false, .urgent = true, PARAMS(MAY("leader", FLAG))},

    {"GET", "/v1/status", handle_status, false,
     PARAMS(MAY("host", TEXT), MAY("state", TEXT), PAGE(TEXT))},
    {"GET", "/v1/vms", handle_vms, false,
     PARAMS(MAY("host", TEXT), MAY("vm", TEXT), MAY("name", TEXT), MAY("state", TEXT), MAY("tag", TEXT),
            PAGE(TEXT))},
    {"GET", "/v1/operations", handle_operations, false,
     PARAMS(MAY("batch", NUMBER), MAY("since", TEXT), MAY("vm", TEXT), MAY("host", TEXT))},
    {"GET", "/v1/history", handle_history, false,
     PARAMS(MAY("vm", TEXT), MAY("host", TEXT), MAY("user", TEXT), MAY("kind", TEXTS),
            MAY("outcome", TEXTS), MAY("expired", FLAG), MAY("since", TEXT), MAY("until", TEXT),
            MAY("before", NUMBER), MAY("limit", NUMBER))},
    {"GET", "/v1/queue", handle_queue, false,
     PARAMS(MAY("id", NUMBER), MAY("state", TEXT), PAGE(NUMBER))},
    {"GET", "/v1/queue/model", handle_query, false, .query = query_queue_model, PARAMS(WHAT_IFS)},
    {"GET", "/v1/load", handle_load, false, .load = load_query_series,
     PARAMS(PERIOD, MAY("host", TEXT), MAY("vm", TEXT))},
    {"GET", "/v1/load/names", handle_load, false, .load = load_query_names, PARAMS(PERIOD)},
    {"GET", "/v1/load/frames", handle_load, false, .load = load_query_frames,
     PARAMS(PERIOD, MUST("of", TEXT))},
    {"GET", "/v1/snapshot", handle_snapshot, false,
     PARAMS(MAY("plan", NUMBER), MAY("format", TEXT))},
    {"GET", "/v1/plan", handle_query, false, .query = query_plan, PARAMS(WHAT_IFS)},
    {"GET", "/v1/explain", handle_query, false, .query = query_explain,
     PARAMS(WHAT_IFS, MAY("name", TEXT), MAY("vm", TEXT), MAY("host", TEXT))},
    {"GET", "/v1/place", handle_place, false, .query = query_place,
     PARAMS(WHAT_IFS, NEW_VM, MAY("count", NUMBER))},
    {"GET", "/v1/place/container", handle_query, false, .query = query_container,
     PARAMS(WHAT_IFS, MAY("vcpus", TEXT), MAY("memory", TEXT), MAY("template", TEXT))},
    {"GET", "/v1/capacity", handle_capacity, false, PARAMS(WHAT_IFS, NEW_VM)},
    {"GET", "/v1/drain/check", handle_query, false, .query = query_drain,
     PARAMS(MUST("hosts", TEXTS), MAY("stopped", FLAG), MAY("copy_storage", FLAG))},
    {"GET", "/v1/disks", handle_disks, false, PARAMS(MAY("host", TEXT), MAY("vm", TEXT))},
    {"GET", "/v1/recovery", handle_recovery, false, PARAMS(MUST("host", TEXT))},
    {"GET", "/v1/recover/check", handle_recover_check, false,
     PARAMS(MUST("host", TEXT), MAY("unguarded", FLAG))},

    {"POST", "/v1/doctor", handle_doctor, true, NO_PARAMS},
    {"POST", "/v1/backup", handle_backup, true, NO_PARAMS},
    {"POST", "/v1/drain/check", handle_query, true, .query = query_drain, MANY_HOSTS,
     PARAMS(MUST("hosts", TEXTS), MAY("stopped", FLAG), MAY("copy_storage", FLAG))},
    {"POST", "/v1/drain", handle_request, true, .event = EVENT_DRAIN, MANY_HOSTS,
     ORDER(MUST("hosts", TEXTS), MAY("stopped", FLAG), MAY("copy_storage", FLAG))},
    {"POST", "/v1/undrain", handle_request, true, .event = EVENT_UNDRAIN, MANY_HOSTS,
     ORDER(MUST("hosts", TEXTS), MAY("restore", FLAG))},
    {"POST", "/v1/maintain/check", handle_query, true, .query = query_maintenance, MANY_HOSTS,
     PARAMS(MAY("hosts", TEXTS), MAY("group", TEXT), MAY("label", TEXTS), MAY("all", FLAG),
            MAY("stopped", FLAG), MAY("copy_storage", FLAG))},
    {"POST", "/v1/maintain", handle_maintenance, true, .event = EVENT_MAINTAIN, MANY_HOSTS,
     ORDER(MAY("hosts", TEXTS), MAY("resume", FLAG), MAY("parallel", NUMBER), MAY("timeout", TEXT),
           MAY("reboot", FLAG), MAY("health", FLAG), MAY("stopped", FLAG),
           MAY("copy_storage", FLAG))},
    {"POST", "/v1/maintain/step", handle_maintenance, true, .event = EVENT_MAINTAIN_STEP,
     MANY_HOSTS,
     PARAMS(MUST("session", NUMBER), MAY("running", TEXTS), MAY("host", TEXT), MAY("error", TEXT),
            MAY("stopping", FLAG), MAY("interrupted", FLAG))},
    {"POST", "/v1/maintain/cancel", handle_maintenance, true, .event = EVENT_MAINTAIN_CANCEL,
     BARE_ORDER},
    {"POST", "/v1/start", handle_request, true, .event = EVENT_START,
     ORDER(MUST("vm", TEXT), MAY("host", TEXT))},
    {"POST", "/v1/pause", handle_request, true, .event = EVENT_PAUSE, BARE_ORDER},
    {"POST", "/v1/reload", handle_reload, true, BARE_ORDER},
    {"POST", "/v1/resume", handle_request, true, .event = EVENT_RESUME,
     ORDER(MAY("accept_silence", FLAG))},
    {"POST", "/v1/approve", handle_request, true, .event = EVENT_APPROVE,
     ORDER(MUST("id", NUMBER))},
    {"POST", "/v1/reject", handle_request, true, .event = EVENT_REJECT, ORDER(MUST("id", NUMBER))},
    {"POST", "/v1/migrate", handle_request, true, .event = EVENT_MIGRATE,
     ORDER(MUST("vm", TEXT), MAY("host", TEXT), MAY("copy_storage", FLAG))},
    {"POST", "/v1/snapshots/discard", handle_request, true, .event = EVENT_DISCARD_SNAPSHOTS,
     ORDER(MUST("vm", TEXT))},
    {"POST", "/v1/cancel", handle_request_by_id_or_vm, true, .event = EVENT_CANCEL,
     ORDER(MAY("id", NUMBER), MAY("vm", TEXT))},
    {"POST", "/v1/power/on", handle_request, true, .event = EVENT_POWER_ON,
     ORDER(MUST("host", TEXT))},
    {"POST", "/v1/power/off", handle_request, true, .event = EVENT_POWER_OFF,
     ORDER(MUST("host", TEXT))},
    {"POST", "/v1/power/test", handle_request, true, .event = EVENT_POWER_TEST,
     ORDER(MUST("host", TEXT), MAY("force", FLAG))},
    {"POST", "/v1/recover", handle_request, true, .event = EVENT_RECOVER,
     ORDER(MUST("host", TEXT), MAY("confirm_down", FLAG), MAY("unguarded", FLAG))},
    {"POST", "/v1/fence/test", handle_request, true, .event = EVENT_FENCE_TEST,
     ORDER(MUST("host", TEXT), MAY("force", FLAG))},
    {"POST", "/v1/submit", handle_submit, true, .max_body_bytes = HTTP_LARGEST_BODY_BYTES,
     ORDER(MUST("xml", TEXT), MAY("template", TEXT), MAY("max_wait", TEXT), MAY("token", TEXT),
           MAY("autostart", FLAG))},
    {"POST", "/v1/tag", handle_tag, true,
     ORDER(MUST("vm", TEXT), MAY("tags", TEXTS), MAY("remove", TEXTS), MAY("clear", FLAG),
           MAY("movable", TEXT), MAY("template", TEXT), MAY("network", TEXT),
           MAY("priority", FIGURE), MAY("reserved_cpu", FIGURE), MAY("reserved_memory", TEXT),
           MAY("apart", TEXTS), MAY("together", TEXTS), MAY("only_on", TEXTS),
           MAY("never_on", TEXTS), MAY("across", TEXT), MAY("soft", FLAG),
           MAY("yield_on_drain", FLAG))},
    {"POST", "/v1/queue/cancel", handle_request_by_id_or_vm, true, .event = EVENT_WITHDRAW,
     ORDER(MAY("id", NUMBER), MAY("vm", TEXT))},
    {0},
};

static const Route page_route = {"GET", "/", handle_page, false, NO_PARAMS};
// clang-format on

const Route *routes_find(const char *method, const char *path)
{
    const Route *found = web_find(path) ? &page_route : NULL;

    for (const Route *route = routes; route->path; route++) {
        if (g_str_equal(route->path, path) && (!found || g_str_equal(route->method, method)))
            found = route;
    }
    return found;
}
