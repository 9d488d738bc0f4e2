/* GET /healthz. It speaks of the daemon alone: no restart of placerd would mend a host. */
#include "daemon/api/handlers.h"

#include <microhttpd.h>

void handle_health(Call *call)
{
    const char *ailment = daemon_ailment(call->daemon);
    bool leading = store_leadership(daemon_store(call->daemon))->leading;

    if (!ailment && !leading && json_get_flag(call->params, "leader"))
        ailment = "this placerd is not the leader";
    call_end(call, ailment
                       ? reply_refusal(MHD_HTTP_SERVICE_UNAVAILABLE, "unhealthy", ailment)
                       : reply_json(json_pack("{s:s, s:b}", "status", "ok", "leader", leading)));
}
