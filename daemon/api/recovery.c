/* The routes that show what a recovery of one host would do, and how far it has come. */
#include "codec/plan_json.h"
#include "daemon/api/encode.h"
#include "daemon/api/handlers.h"

#include <microhttpd.h>

void handle_recovery(Call *call)
{
    const Controller *controller = loop_controller(call->loop);
    const char *name = json_get_text(call->params, "host");
    g_autoptr(GError) error = NULL;
    g_autoptr(GArray) vms = controller_recovery_vms(controller, loop_now(call->loop), name, &error);

    if (!vms) {
        call_end(call, reply_error(error));
        return;
    }

    g_auto(HostRecoveryStatus) host = controller_host_recovery(controller, name);
    json_t *devices = json_array();

    for (guint i = 0; i < host.devices->len; i++)
        json_array_append_new(
            devices, json_pack("{s:o}", "problem", json_from_text(host.devices->pdata[i])));
    // clang-format off
    call_end(call, reply_json(json_pack(
        "{s:o, s:b, s:o, s:o, s:b, s:o}",
        "host", json_from_text(name),
        "hook_proved", host.hook_proved,
        "fence_problem", json_from_text(host.why_not_fence),
        "fence_devices", devices,
        "fence_tested", host.all_devices_tested && host.devices->len > 0,
        "vms", encode_recovery_vms(vms))));
    // clang-format on
}

static Snapshot *take_after_fence(const Call *call, GError **error)
{
    return controller_recovery_snapshot(loop_controller(call->loop), loop_now(call->loop),
                                        json_get_text(call->params, "host"),
                                        json_get_flag(call->params, "unguarded"), error);
}

static Reply answer_check(CallJob *job)
{
    g_autoptr(Plan) plan = planner_restart(job->snapshot, job->config->control->policy);

    return reply_json(plan_to_json(plan));
}

void handle_recover_check(Call *call)
{
    if (loop_config(call->loop)->control->recovery.mode == RECOVERY_OFF)
        call_refuse(call, MHD_HTTP_CONFLICT, "refused", "recovery.mode is off");
    else
        call_offload_on(call, answer_check, take_after_fence);
}
