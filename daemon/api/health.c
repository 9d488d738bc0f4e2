/* GET /healthz. It covers only the daemon, because restarting placerd would not repair a host. */
#include "daemon/api/handlers.h"

#include <microhttpd.h>

void handle_health(Call *call)
{
    const char *problem = loop_health_problem(call->loop);
    bool leading = store_leadership(loop_store(call->loop))->leading;

    if (!problem && !leading && json_get_flag(call->params, "leader"))
        problem = "this placerd is not the leader";
    call_end(call, problem
                       ? reply_refusal(MHD_HTTP_SERVICE_UNAVAILABLE, "unhealthy", problem)
                       : reply_json(json_pack("{s:s, s:b}", "status", "ok", "leader", leading)));
}
