/* The routes that pass an operator's request to the controller. */
#include "daemon/api/handlers.h"

#define MAX_REASON_BYTES 1024 /* it is repeated in every status */

static void on_answer(void *data, int64_t id, const GError *error)
{
    json_t *answer = error ? NULL : json_object();

    if (answer && id != 0)
        json_object_set_new(answer, "id", json_integer(id));
    call_end(data, error ? reply_error(error) : reply_json(answer));
}

/* A route's table admits only the parameters that its event uses. */
static void order(Call *call, EventType type)
{
    const json_t *params = call->params;
    g_autofree const char **hosts = json_get_texts(params, "hosts");
    Event event = {
        .type = type,
        .id = json_get_integer(params, "id"),
        .host = json_get_text(params, "host"),
        .hosts = hosts,
        .vm = json_get_text(params, "vm"),
        .text = json_get_text(params, "reason"),
        .with_stopped = json_get_flag(params, "stopped"),
        .force = json_get_flag(params, "force"),
        .accept_silence = json_get_flag(params, "accept_silence"),
    };

    daemon_request(call->daemon, &event, on_answer, call);
}

static void order_by_id_or_vm(Call *call, EventType type)
{
    g_autoptr(GError) error = NULL;

    if (json_object_size(call->params) == 1) {
        order(call, type);
        return;
    }
    error_set(&error, ERROR_INVALID, "expected either id or vm");
    call_end(call, reply_error(error));
}

void handle_drain(Call *call)
{
    order(call, EVENT_DRAIN);
}

void handle_undrain(Call *call)
{
    order(call, EVENT_UNDRAIN);
}

void handle_pause(Call *call)
{
    const char *reason = json_get_text(call->params, "reason");
    g_autoptr(GError) error = NULL;

    if (!reason || strlen(reason) <= MAX_REASON_BYTES) {
        order(call, EVENT_PAUSE);
        return;
    }
    error_set(&error, ERROR_INVALID, "reason: expected at most %d bytes", MAX_REASON_BYTES);
    call_end(call, reply_error(error));
}

void handle_resume(Call *call)
{
    order(call, EVENT_RESUME);
}

void handle_approve(Call *call)
{
    order(call, EVENT_APPROVE);
}

void handle_reject(Call *call)
{
    order(call, EVENT_REJECT);
}

void handle_migrate(Call *call)
{
    order(call, EVENT_MIGRATE);
}

void handle_cancel(Call *call)
{
    order_by_id_or_vm(call, EVENT_CANCEL);
}

void handle_power_on(Call *call)
{
    order(call, EVENT_POWER_ON);
}

void handle_power_off(Call *call)
{
    order(call, EVENT_POWER_OFF);
}

void handle_power_test(Call *call)
{
    order(call, EVENT_POWER_TEST);
}

void handle_withdraw(Call *call)
{
    order_by_id_or_vm(call, EVENT_WITHDRAW);
}
