/* POST /v1/reload. A standby serves it too, since each daemon has a file of its own. */
#include "daemon/api/handlers.h"

#include <microhttpd.h>

void handle_reload(Call *call)
{
    const Reload *reload =
        loop_reload(call->loop, call->user, json_get_text(call->params, "reason"));

    if (reload->refusal)
        call_refuse(call, MHD_HTTP_CONFLICT, "refused",
                    "reload refused, and the old settings stay: %s", reload->refusal);
    else
        call_end(call, reply_json(json_pack("{s:b, s:o}", "changed", true, "restart_needed",
                                            json_from_text(reload->restart_needed))));
}
