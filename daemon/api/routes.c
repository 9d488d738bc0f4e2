#include "daemon/api/routes.h"

#include "daemon/api/handlers.h"
#include "daemon/web/web.h"

// clang-format off
#define PARAMS(...) (const Param[]){__VA_ARGS__, {0}}
#define NO_PARAMS (const Param[]){{0}}
#define MAY(name, type) {name, PARAM_##type, false}
#define MUST(name, type) {name, PARAM_##type, true}
#define WHAT_IFS MAY("drain", TEXTS), MAY("fail", TEXTS), MAY("set", TEXTS), MAY("policy", TEXT)
#define PERIOD MAY("since", TEXT), MAY("until", TEXT), MAY("step", TEXT)

const Route routes[] = {
    {"GET", "/metrics", handle_metrics, false, NO_PARAMS},
    {"GET", "/healthz", handle_health, false, PARAMS(MAY("leader", FLAG))},

    {"GET", "/v1/status", handle_status, false, NO_PARAMS},
    {"GET", "/v1/vms", handle_vms, false, PARAMS(MAY("host", TEXT))},
    {"GET", "/v1/operations", handle_operations, false,
     PARAMS(MAY("batch", NUMBER), MAY("since", TEXT))},
    {"GET", "/v1/history", handle_history, false,
     PARAMS(MAY("vm", TEXT), MAY("host", TEXT), MAY("since", TEXT), MAY("before", NUMBER),
            MAY("limit", NUMBER))},
    {"GET", "/v1/queue", handle_queue, false, PARAMS(MAY("id", NUMBER))},
    {"GET", "/v1/queue/model", handle_queue_model, false, PARAMS(WHAT_IFS)},
    {"GET", "/v1/load", handle_load, false, PARAMS(PERIOD, MAY("host", TEXT), MAY("vm", TEXT))},
    {"GET", "/v1/load/names", handle_load_names, false, PARAMS(PERIOD)},
    {"GET", "/v1/load/frames", handle_load_frames, false, PARAMS(PERIOD, MUST("of", TEXT))},
    {"GET", "/v1/snapshot", handle_snapshot, false,
     PARAMS(MAY("plan", NUMBER), MAY("format", TEXT))},
    {"GET", "/v1/plan", handle_plan, false, PARAMS(WHAT_IFS)},
    {"GET", "/v1/explain", handle_explain, false,
     PARAMS(WHAT_IFS, MAY("name", TEXT), MAY("vm", TEXT), MAY("host", TEXT))},
    {"GET", "/v1/place", handle_place, false,
     PARAMS(WHAT_IFS, MAY("vcpus", NUMBER), MAY("memory", TEXT), MAY("template", TEXT),
            MAY("name", TEXT), MAY("tag", TEXTS))},
    {"GET", "/v1/place/container", handle_place_container, false,
     PARAMS(WHAT_IFS, MAY("vcpus", TEXT), MAY("memory", TEXT), MAY("template", TEXT))},
    {"GET", "/v1/drain/check", handle_drain_check, false,
     PARAMS(MUST("hosts", TEXTS), MAY("stopped", FLAG))},

    {"POST", "/v1/doctor", handle_doctor, true, NO_PARAMS},
    {"POST", "/v1/drain", handle_drain, true, PARAMS(MUST("hosts", TEXTS), MAY("stopped", FLAG))},
    {"POST", "/v1/undrain", handle_undrain, true, PARAMS(MUST("hosts", TEXTS))},
    {"POST", "/v1/pause", handle_pause, true, PARAMS(MAY("reason", TEXT))},
    {"POST", "/v1/resume", handle_resume, true, PARAMS(MAY("accept_silence", FLAG))},
    {"POST", "/v1/approve", handle_approve, true, PARAMS(MUST("id", NUMBER))},
    {"POST", "/v1/reject", handle_reject, true, PARAMS(MUST("id", NUMBER))},
    {"POST", "/v1/migrate", handle_migrate, true, PARAMS(MUST("vm", TEXT), MAY("host", TEXT))},
    {"POST", "/v1/cancel", handle_cancel, true, PARAMS(MAY("id", NUMBER), MAY("vm", TEXT))},
    {"POST", "/v1/power/on", handle_power_on, true, PARAMS(MUST("host", TEXT))},
    {"POST", "/v1/power/off", handle_power_off, true, PARAMS(MUST("host", TEXT))},
    {"POST", "/v1/power/test", handle_power_test, true, PARAMS(MUST("host", TEXT), MAY("force", FLAG))},
    {"POST", "/v1/submit", handle_submit, true,
     PARAMS(MUST("xml", TEXT), MAY("template", TEXT), MAY("max_wait", TEXT), MAY("token", TEXT))},
    {"POST", "/v1/queue/cancel", handle_withdraw, true, PARAMS(MAY("id", NUMBER), MAY("vm", TEXT))},
    {0},
};

static const Route page_route = {"GET", "/", handle_page, false, NO_PARAMS};
// clang-format on

const Route *routes_find(const char *path)
{
    for (const Route *route = routes; route->path; route++) {
        if (g_str_equal(route->path, path))
            return route;
    }
    return web_find(path) ? &page_route : NULL;
}
