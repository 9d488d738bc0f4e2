/* The routes that list operations and start requests. They are answered on the loop's thread. */
#include "daemon/api/encode.h"
#include "daemon/api/handlers.h"
#include "daemon/api/params.h"

#include <inttypes.h>

#define HISTORY_DEFAULT_LIMIT 50
#define HISTORY_MAX_LIMIT 5000

static GArray *read_history(Call *call, int default_limit, GError **error)
{
    int64_t limit = json_get_integer(call->params, "limit");
    HistoryFilter filter = {
        .vm = json_get_text(call->params, "vm"),
        .host = json_get_text(call->params, "host"),
        .batch_id = json_get_integer(call->params, "batch"),
        .before_id = json_get_integer(call->params, "before"),
        .limit = limit > 0 ? (int)MIN(limit, HISTORY_MAX_LIMIT) : default_limit,
    };

    if (limit > HISTORY_MAX_LIMIT) {
        error_set(error, ERROR_INVALID, "limit: expected %d at most; page back with before",
                  HISTORY_MAX_LIMIT);
        return NULL;
    }
    if (!params_time(call->params, "since", &filter.since_wall_ms, error))
        return NULL;
    return store_history(loop_store(call->loop), &filter, error);
}

/* Answers an empty history. An unknown VM or host is probably a typo, so that is an error. */
static Reply answer_no_history(const CallJob *job)
{
    const char *vm = json_get_text(job->params, "vm");
    const char *host = json_get_text(job->params, "host");
    g_autoptr(GError) error = NULL;

    if ((vm && snapshot_find_vm(job->snapshot, vm, &error) == NO_VM) ||
        (host && snapshot_find_host(job->snapshot, host, &error) == NO_HOST))
        return reply_error(error);
    return reply_json(json_pack("{s:[]}", "operations"));
}

void handle_history(Call *call)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(GArray) rows = read_history(call, HISTORY_DEFAULT_LIMIT, &error);

    if (!rows) {
        call_end(call, reply_error(error));
        return;
    }
    if (rows->len == 0 &&
        (json_get_text(call->params, "vm") || json_get_text(call->params, "host"))) {
        call_offload(call, answer_no_history, true);
        return;
    }

    json_t *list = json_array();
    for (guint i = 0; i < rows->len; i++)
        json_array_append_new(list, encode_operation(&g_array_index(rows, OperationInfo, i)));
    call_end(call, reply_json(json_pack("{s:o}", "operations", list)));
}

static bool add_ended(Call *call, json_t *list, GError **error)
{
    g_autoptr(GArray) rows = read_history(call, HISTORY_MAX_LIMIT, error);

    for (guint i = 0; rows && i < rows->len; i++) {
        const OperationInfo *operation = &g_array_index(rows, OperationInfo, i);

        if (stage_is_final(operation->stage))
            json_array_append_new(list, encode_operation(operation));
    }
    return rows;
}

/* Reads the controller and the history in one loop iteration, so that no operation is missed. */
void handle_operations(Call *call)
{
    int64_t batch_id = json_get_integer(call->params, "batch");
    g_autoptr(GPtrArray) open = controller_operations(loop_controller(call->loop));
    g_autoptr(json_t) list = json_array();
    g_autoptr(GError) error = NULL;

    if (json_object_size(call->params) > 0 && !add_ended(call, list, &error)) {
        call_end(call, reply_error(error));
        return;
    }
    for (guint i = 0; i < open->len; i++) {
        const OperationInfo *operation = open->pdata[i];

        if (batch_id == 0 || operation->batch_id == batch_id)
            json_array_append_new(list, encode_operation(operation));
    }
    call_end(call, reply_json(json_pack("{s:O}", "operations", list)));
}

void handle_queue(Call *call)
{
    int64_t id = json_get_integer(call->params, "id");
    g_autoptr(GPtrArray) requests = controller_requests(loop_controller(call->loop));
    g_autoptr(json_t) list = json_array();
    g_autoptr(GError) error = NULL;

    for (guint i = 0; i < requests->len; i++) {
        const StartRequestInfo *request = requests->pdata[i];

        if (id == 0 || request->id == id)
            json_array_append_new(list, encode_request(request));
    }
    if (id != 0 && json_array_size(list) == 0)
        error_set(&error, ERROR_NOT_FOUND, "there is no request %" PRId64, id);
    call_end(call, error ? reply_error(error) : reply_json(json_pack("{s:O}", "requests", list)));
}
