#include "daemon/api/order.h"

#include "codec/json.h"

#define MAX_REASON_BYTES 1024 /* That of a pause is repeated in every status reply. */

static char *path_words(const Route *route, char separator)
{
    return g_strdelimit(g_strdup(route->path + strlen("/v1/")), "/", separator);
}

char *order_kind(const Route *route)
{
    return path_words(route, '_');
}

bool order_check_reason(json_t *params, GError **error)
{
    const char *reason = json_get_text(params, "reason");

    if (reason && strlen(reason) > MAX_REASON_BYTES)
        return error_set(error, ERROR_INVALID, "reason: expected at most %d bytes",
                         MAX_REASON_BYTES);
    if (reason && !*reason)
        json_object_del(params, "reason");
    return true;
}

static void append_value(GString *summary, const json_t *value)
{
    if (json_is_string(value))
        g_string_append_printf(summary, " %s", json_string_value(value));
    else if (json_is_integer(value))
        g_string_append_printf(summary, " %" JSON_INTEGER_FORMAT, json_integer_value(value));
}

/* Writes the call much as placerctl takes it: drain h1 h2 --stopped */
static char *summarize(const Call *call, const char *vm)
{
    static const char *const arguments[] = {"id", "vm", "host", "hosts", NULL};
    static const char *const left_out[] = {"reason", "token", "xml", NULL}; /* XML has passwords. */
    g_autofree char *command = path_words(call->route, ' ');
    GString *summary = g_string_new(command);

    if (vm && !json_object_get(call->params, "vm"))
        g_string_append_printf(summary, " %s", vm);
    for (const Param *param = call->route->params; param->name; param++) {
        const json_t *value = json_object_get(call->params, param->name);
        g_autofree char *option = g_strdelimit(g_strdup(param->name), "_", '-');

        if (!value || json_is_false(value) || g_strv_contains(left_out, param->name))
            continue;
        if (!g_strv_contains(arguments, param->name))
            g_string_append_printf(summary, " --%s", option);
        append_value(summary, value);
        JSON_EACH (item, value)
            append_value(summary, item);
    }
    return g_string_free(summary, false);
}

static void send_order(Call *call, Event event, LoopReply reply)
{
    const char *host = json_get_text(call->params, "host");
    const char *vm = event.type == EVENT_SUBMIT ? event.submission->spec->name
                                                : json_get_text(call->params, "vm");
    g_autofree const char **hosts = json_get_texts(call->params, "hosts");
    g_autofree char *kind = order_kind(call->route);
    g_autofree char *summary = summarize(call, vm);
    Order order = {
        .kind = kind,
        .summary = summary,
        .user = call->user,
        .reason = json_get_text(call->params, "reason"),
        .vm = vm,
        .hosts = host ? (const char *[]){host, NULL} : hosts,
    };

    event.order = call->route->is_order ? &order : NULL;
    loop_request(call->loop, &event, reply, call);
}

json_t *order_add_changed(json_t *answer, const char *unchanged)
{
    json_object_set_new(answer, "changed", json_boolean(!unchanged));
    json_set_text(answer, "message", unchanged);
    return answer;
}

static void on_answer(void *data, const Effects *effects, const GError *error)
{
    if (error) {
        call_end(data, reply_error(error));
        return;
    }

    json_t *answer =
        effects->id ? json_pack("{s:I}", "id", (json_int_t)effects->id) : json_object();

    call_end(data, reply_json(order_add_changed(answer, effects->unchanged)));
}

void call_order(Call *call, const Event *event, LoopReply reply)
{
    send_order(call, *event, reply ? reply : on_answer);
}

void call_record_order(Call *call, const GError *error, const char *unchanged)
{
    Event event = {
        .type = EVENT_RECORD_ORDER, .error = error ? error->message : NULL, .unchanged = unchanged};

    call_order(call, &event, NULL);
}
