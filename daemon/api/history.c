/* GET /v1/history: operations, orders and moves by hand. It is answered on the loop's thread. */
#include "daemon/api/history.h"

#include "base/strings.h"
#include "base/text.h"
#include "daemon/api/encode.h"
#include "daemon/api/order.h"

#define DEFAULT_LIMIT 50

GArray *history_read(const Call *call, HistoryFilter filter, GError **error)
{
    const char *host = json_get_text(call->params, "host");
    g_auto(GStrv) former_names =
        host ? controller_former_names(loop_controller(call->loop), host) : NULL;

    filter.vm = json_get_text(call->params, "vm");
    filter.host = host;
    filter.former_names = former_names;
    if (!params_time(call->params, "since", &filter.since_wall_ms, error) ||
        !params_time(call->params, "until", &filter.until_wall_ms, error))
        return NULL;
    return store_history(loop_store(call->loop), &filter, error);
}

static GStrv list_kinds(const Route *routes)
{
    GStrv kinds = g_strdupv((GStrv)category_names);

    for (ActionType type = 0; type < ACTION_COUNT; type++)
        strings_add(&kinds, action_kinds[type].name);
    for (const Route *route = routes; route->path; route++) {
        g_autofree char *kind = route->is_order ? order_kind(route) : NULL;

        if (kind)
            strings_add(&kinds, kind);
    }
    return kinds;
}

static GStrv list_outcomes(void)
{
    GStrv outcomes = g_strdupv((GStrv)order_outcome_names);

    strings_add_all(&outcomes, (GStrv)stage_names);
    return outcomes;
}

/* Reads a parameter whose values may each be a list with commas. A typo must not match nothing. */
static bool read_choices(const json_t *params, const char *key, GStrv known, GStrv *chosen,
                         GError **error)
{
    JSON_EACH (value, json_object_get(params, key)) {
        g_auto(GStrv) words = g_strsplit(json_string_value(value), ",", -1);

        for (GStrv word = words; *word; word++) {
            g_strdelimit(g_strstrip(*word), "- ", '_');
            if (!strings_contain(known, *word)) {
                text_unknown(error, key, *word, (const char *const *)known, g_strv_length(known));
                (*error)->code = ERROR_INVALID;
                return false;
            }
            strings_add(chosen, *word);
        }
    }
    return true;
}

static json_t *encode_hosts(const OperationInfo *row)
{
    if (row->category == CATEGORY_ORDER)
        return json_from_texts(row->hosts, row->hosts ? g_strv_length(row->hosts) : 0);
    return json_pack("[o*, o]", row->from ? json_from_text(row->from) : NULL,
                     json_from_text(row->to));
}

static json_t *encode_entry(const OperationInfo *row)
{
    g_autofree char *summary = operation_info_describe(row);
    // clang-format off
    json_t *entry = json_pack(
        "{s:I, s:o, s:s, s:o, s:o, s:o, s:s, s:o, s:o, s:o, s:o}",
        "id", (json_int_t)row->id,
        "time", json_from_time(row->started_wall_ms ? row->started_wall_ms : row->created_wall_ms),
        "category", category_names[row->category],
        "kind", json_from_text(operation_info_kind(row)),
        "summary", json_from_text(summary),
        "user", json_from_text(row->user),
        "outcome", operation_info_outcome(row),
        "reason", json_from_text(row->reason),
        "detail", json_from_text(row->detail),
        "batch", row->batch_id ? json_integer(row->batch_id) : json_null(),
        "hosts", encode_hosts(row));
    // clang-format on

    json_set_text(entry, "vm", row->vm);
    json_set_text(entry, "uuid", row->vm_key);
    if (row->category == CATEGORY_MANUAL) {
        json_set_text(entry, "from", row->from);
        json_set_text(entry, "to", row->to);
    } else if (row->category == CATEGORY_OPERATION) {
        json_object_update_new(entry, encode_operation(row));
    }
    return entry;
}

/* `filter.limit` is one more than the page holds, which shows whether there is another page. */
static bool add_entries(json_t *answer, const Call *call, HistoryFilter filter, GError **error)
{
    g_autoptr(GArray) rows = history_read(call, filter, error);

    if (!rows)
        return false;

    bool more = (int)rows->len == filter.limit;
    json_t *list = json_array();

    for (guint i = more; i < rows->len; i++)
        json_array_append_new(list, encode_entry(&g_array_index(rows, OperationInfo, i)));
    json_object_set_new(answer, "entries", list);
    if (more)
        json_object_set_new(answer, "next", json_integer(g_array_index(rows, OperationInfo, 1).id));
    return true;
}

static bool add_operations(json_t *answer, const Call *call, HistoryFilter filter, GError **error)
{
    filter.only_operations = true;

    g_autoptr(GArray) rows = history_read(call, filter, error);
    json_t *list = json_array();

    for (guint i = 0; rows && i < rows->len; i++)
        json_array_append_new(list, encode_operation(&g_array_index(rows, OperationInfo, i)));
    json_object_set_new(answer, "operations", list);
    return rows;
}

static json_t *read_page(const Call *call, const Route *routes, GError **error)
{
    int64_t limit = json_get_integer(call->params, "limit");
    g_auto(GStrv) known_kinds = list_kinds(routes);
    g_auto(GStrv) known_outcomes = list_outcomes();
    g_auto(GStrv) kinds = NULL;
    g_auto(GStrv) outcomes = NULL;
    g_autoptr(json_t) answer = json_object();

    if (limit > HISTORY_MAX_LIMIT) {
        error_set(error, ERROR_INVALID, "limit: expected %d at most; page back with before",
                  HISTORY_MAX_LIMIT);
        return NULL;
    }
    if (!read_choices(call->params, "kind", known_kinds, &kinds, error) ||
        !read_choices(call->params, "outcome", known_outcomes, &outcomes, error))
        return NULL;

    HistoryFilter filter = {
        .kinds = kinds,
        .outcomes = outcomes,
        .user = json_get_text(call->params, "user"),
        .hide_expired = !outcomes && !json_get_flag(call->params, "expired"),
        .before_id = json_get_integer(call->params, "before"),
        .limit = limit > 0 ? (int)limit : DEFAULT_LIMIT,
    };
    HistoryFilter longer = filter;

    longer.limit++;
    return add_entries(answer, call, longer, error) && add_operations(answer, call, filter, error)
               ? g_steal_pointer(&answer)
               : NULL;
}

/* Answers an empty history. An unknown VM or host is probably a typo, so that is an error. */
static Reply answer_no_history(CallJob *job)
{
    const char *vm = json_get_text(job->params, "vm");
    const char *host = json_get_text(job->params, "host");
    g_autoptr(GError) error = NULL;

    if ((vm && snapshot_find_vm(job->snapshot, vm, &error) == NO_VM) ||
        (host && snapshot_find_host(job->snapshot, host, &error) == NO_HOST))
        return reply_error(error);
    return reply_json(json_pack("{s:[], s:[]}", "entries", "operations"));
}

void history_answer(Call *call, const Route *routes)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(json_t) answer = read_page(call, routes, &error);

    if (!answer)
        call_end(call, reply_error(error));
    else if (json_array_size(json_object_get(answer, "entries")) == 0 &&
             (json_get_text(call->params, "vm") || json_get_text(call->params, "host")))
        call_offload(call, answer_no_history, true);
    else
        call_end(call, reply_json(g_steal_pointer(&answer)));
}
