/* The routes that list operations and start requests. They are answered on the loop's thread. */
#include "daemon/api/encode.h"
#include "daemon/api/handlers.h"
#include "daemon/api/history.h"
#include "daemon/api/params.h"

#include <inttypes.h>

static bool add_ended(Call *call, json_t *list, GError **error)
{
    HistoryFilter filter = {.batch_id = json_get_integer(call->params, "batch"),
                            .only_operations = true,
                            .limit = HISTORY_MAX_LIMIT};
    g_autoptr(GArray) rows = history_read(call, filter, error);

    for (guint i = 0; rows && i < rows->len; i++) {
        const OperationInfo *operation = &g_array_index(rows, OperationInfo, i);

        if (stage_is_final(operation->stage))
            json_array_append_new(list, encode_operation(operation));
    }
    return rows;
}

static bool passes_filters(const OperationInfo *operation, const json_t *params)
{
    int64_t batch_id = json_get_integer(params, "batch");
    const char *vm = json_get_text(params, "vm");
    const char *host = json_get_text(params, "host");

    return (batch_id == 0 || operation->batch_id == batch_id) &&
           (!vm || g_strcmp0(operation->vm, vm) == 0 ||
            (operation->vm_key && g_ascii_strcasecmp(operation->vm_key, vm) == 0)) &&
           (!host || g_strcmp0(operation->from, host) == 0 || g_strcmp0(operation->to, host) == 0);
}

/* Reads the controller and the history in one loop iteration, so that no operation is missed. */
void handle_operations(Call *call)
{
    g_autoptr(GPtrArray) open = controller_operations(loop_controller(call->loop));
    g_autoptr(json_t) list = json_array();
    g_autoptr(GError) error = NULL;

    if ((json_object_get(call->params, "batch") || json_object_get(call->params, "since")) &&
        !add_ended(call, list, &error)) {
        call_end(call, reply_error(error));
        return;
    }
    for (guint i = 0; i < open->len; i++) {
        if (passes_filters(open->pdata[i], call->params))
            json_array_append_new(list, encode_operation(open->pdata[i]));
    }
    call_end(call, reply_json(json_pack("{s:O}", "operations", list)));
}

/* The requests are in order of arrival, and so of id. */
static json_t *list_requests(const Controller *controller, const json_t *params)
{
    int64_t id = json_get_integer(params, "id");
    int64_t after_id = json_get_integer(params, "after");
    int64_t limit = json_get_integer(params, "limit");
    const char *state = json_get_text(params, "state");
    g_autoptr(GPtrArray) requests = controller_requests(controller);
    json_t *list = json_array();
    json_t *answer = json_pack("{s:o}", "requests", list);

    for (guint i = 0; i < requests->len; i++) {
        const StartRequestInfo *request = requests->pdata[i];

        if ((id != 0 && request->id != id) || request->id <= after_id ||
            (state && !g_str_equal(state, request_state_names[request->state])))
            continue;
        if (limit > 0 && (int64_t)json_array_size(list) == limit) {
            json_object_set(answer, "next", json_object_get(json_array_get(list, limit - 1), "id"));
            break;
        }
        json_array_append_new(list, encode_request(request));
    }
    return answer;
}

void handle_queue(Call *call)
{
    int64_t id = json_get_integer(call->params, "id");
    g_autoptr(json_t) answer = list_requests(loop_controller(call->loop), call->params);
    g_autoptr(GError) error = NULL;

    if (json_check_choice(call->params, "state", request_state_names, &error) && id != 0 &&
        json_array_size(json_object_get(answer, "requests")) == 0)
        error_set(&error, ERROR_NOT_FOUND, "there is no request %" PRId64, id);
    call_end(call, error ? reply_error(error) : reply_json(g_steal_pointer(&answer)));
}
