/* The routes that work on a snapshot, off the loop. */
#include "codec/cluster_file.h"
#include "daemon/api/handlers.h"
#include "daemon/doctor/doctor.h"
#include "query/advice.h"

static Reply answer(const CallJob *job, QueryFunc query)
{
    g_autoptr(GError) error = NULL;
    json_t *value = query(job->snapshot, job->params, &error);

    return value ? reply_json(value) : reply_error(error);
}

static Reply answer_vms(const CallJob *job)
{
    return answer(job, query_vms);
}

static Reply answer_plan(const CallJob *job)
{
    return answer(job, query_plan);
}

static Reply answer_explain(const CallJob *job)
{
    return answer(job, query_explain);
}

static Reply answer_drain_check(const CallJob *job)
{
    return answer(job, query_drain);
}

static Reply answer_container(const CallJob *job)
{
    return answer(job, query_container);
}

static Reply answer_queue_model(const CallJob *job)
{
    return answer(job, query_queue_model);
}

static Reply answer_place(const CallJob *job)
{
    g_autoptr(GError) error = NULL;
    json_t *advice = query_place(job->snapshot, job->params, &error);

    if (!advice)
        return reply_error(error);
    json_set_text(advice, "uri",
                  daemon_config_host(job->config, json_get_text(advice, "host"))->uri);
    return reply_json(advice);
}

static char *write_kept(const Store *store, int64_t plan_id, Syntax syntax, GError **error)
{
    g_autofree char *yaml = store_kept_snapshot(store, plan_id, error);

    if (!yaml || syntax == SYNTAX_YAML)
        return g_steal_pointer(&yaml);

    g_autoptr(Snapshot) snapshot = cluster_file_parse(yaml, error);
    return snapshot ? cluster_file_write(snapshot, syntax) : NULL;
}

static Reply answer_snapshot(const CallJob *job)
{
    Syntax syntax = json_has_text(job->params, "format", "yaml") ? SYNTAX_YAML : SYNTAX_JSON;
    g_autoptr(GError) error = NULL;
    char *text = NULL;

    if (syntax == SYNTAX_JSON && json_get_text(job->params, "format") &&
        !json_has_text(job->params, "format", "json"))
        error_set(&error, ERROR_INVALID, "format: expected json or yaml");
    else if (job->snapshot)
        text = cluster_file_write(job->snapshot, syntax);
    else
        text = write_kept(job->store, json_get_integer(job->params, "plan"), syntax, &error);
    if (!text)
        return reply_error(error);
    return reply_text(syntax == SYNTAX_YAML ? MEDIA_YAML : MEDIA_JSON, text);
}

void handle_snapshot(Call *call)
{
    call_offload(call, answer_snapshot, json_get_integer(call->params, "plan") == 0);
}

void handle_vms(Call *call)
{
    call_offload(call, answer_vms, true);
}

void handle_plan(Call *call)
{
    call_offload(call, answer_plan, true);
}

void handle_explain(Call *call)
{
    call_offload(call, answer_explain, true);
}

void handle_place(Call *call)
{
    call_offload(call, answer_place, true);
}

void handle_place_container(Call *call)
{
    call_offload(call, answer_container, true);
}

void handle_queue_model(Call *call)
{
    call_offload(call, answer_queue_model, true);
}

void handle_drain_check(Call *call)
{
    call_offload(call, answer_drain_check, true);
}

void handle_doctor(Call *call)
{
    doctor_examine(daemon_doctor(call->daemon), call);
}
