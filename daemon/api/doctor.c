/* POST /v1/doctor. */
#include "daemon/api/handlers.h"

static void on_done(void *data, json_t *findings, const GError *error)
{
    call_end(data, error ? reply_busy(error->message) : reply_json(findings));
}

void handle_doctor(Call *call)
{
    if (!doctor_run(call->doctor, on_done, call))
        call_end(call, reply_busy("the doctor is already running; try again shortly"));
}
