/* The routes that answer queries from a snapshot, on the compute pool. */
#include "codec/cluster_file.h"
#include "daemon/api/handlers.h"
#include "daemon/store/saved_plans.h"

static Reply answer_query(const CallJob *job)
{
    g_autoptr(GError) error = NULL;
    json_t *value = job->route->query(job->snapshot, job->params, &error);

    return value ? reply_json(value) : reply_error(error);
}

static Reply answer_place(const CallJob *job)
{
    g_autoptr(GError) error = NULL;
    json_t *advice = job->route->query(job->snapshot, job->params, &error);

    if (!advice)
        return reply_error(error);
    json_set_text(advice, "uri",
                  daemon_config_host(job->config, json_get_text(advice, "host"))->uri);
    return reply_json(advice);
}

static char *write_saved_plan(const char *state_dir, int64_t plan_id, Syntax syntax, GError **error)
{
    g_autofree char *yaml = saved_plans_read(state_dir, plan_id, error);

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
        text = write_saved_plan(job->config->state_dir, json_get_integer(job->params, "plan"),
                                syntax, &error);
    if (!text)
        return reply_error(error);
    return reply_text(syntax == SYNTAX_YAML ? MEDIA_YAML : MEDIA_JSON, text);
}

void handle_snapshot(Call *call)
{
    call_offload(call, answer_snapshot, json_get_integer(call->params, "plan") == 0);
}

void handle_query(Call *call)
{
    call_offload(call, answer_query, true);
}

void handle_place(Call *call)
{
    call_offload(call, answer_place, true);
}
