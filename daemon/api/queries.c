/* The routes that answer queries from a snapshot, on a thread. */
#include "codec/cluster_file.h"
#include "daemon/api/handlers.h"
#include "daemon/store/saved_plans.h"

static Reply answer_query(CallJob *job)
{
    g_autoptr(GError) error = NULL;
    json_t *value = job->route->query(job->snapshot, job->params, &error);

    return value ? reply_json(value) : reply_error(error);
}

static void set_uri(const DaemonConfig *config, json_t *advice)
{
    json_set_text(advice, "uri", daemon_config_host(config, json_get_text(advice, "host"))->uri);
}

static Reply answer_place(CallJob *job)
{
    g_autoptr(GError) error = NULL;
    json_t *advice = job->route->query(job->snapshot, job->params, &error);

    if (!advice)
        return reply_error(error);
    set_uri(job->config, advice);
    JSON_EACH (placement, json_object_get(advice, "placements"))
        set_uri(job->config, placement);
    return reply_json(advice);
}

static void write_snapshot(const CallJob *job, Sink *sink)
{
    bool yaml = json_has_text(job->params, "format", "yaml");

    cluster_file_stream(job->snapshot, yaml ? SYNTAX_YAML : SYNTAX_JSON, sink);
}

static Reply answer_saved_plan(CallJob *job, bool yaml)
{
    g_autoptr(GError) error = NULL;
    g_autofree char *text =
        saved_plans_read(job->config->state_dir, json_get_integer(job->params, "plan"), &error);

    if (text && yaml)
        return reply_text(MEDIA_YAML, g_steal_pointer(&text));
    job->snapshot = text ? cluster_file_parse(text, &error) : NULL;
    return job->snapshot ? reply_stream(MEDIA_JSON, write_snapshot) : reply_error(error);
}

static Reply answer_snapshot(CallJob *job)
{
    static const char *const formats[] = {"json", "yaml", NULL};
    g_autoptr(GError) error = NULL;
    bool yaml = json_has_text(job->params, "format", "yaml");

    if (!json_check_choice(job->params, "format", formats, &error))
        return reply_error(error);
    if (!job->snapshot)
        return answer_saved_plan(job, yaml);
    return reply_stream(yaml ? MEDIA_YAML : MEDIA_JSON, write_snapshot);
}

static void write_vms(const CallJob *job, Sink *sink)
{
    g_autoptr(GString) text = g_string_new(NULL);
    g_autofree const char **uris = g_new(const char *, job->snapshot->host_count + 1);

    for (int host = 0; host < job->snapshot->host_count; host++)
        uris[host] = daemon_config_host(job->config, job->snapshot->hosts[host].spec->name)->uri;
    query_vms_write(job->snapshot, job->params, uris, text, sink);
    sink_finish(sink, text);
}

static Reply answer_vms(CallJob *job)
{
    g_autoptr(GError) error = NULL;

    return query_vms_check(job->snapshot, job->params, &error) ? reply_stream(MEDIA_JSON, write_vms)
                                                               : reply_error(error);
}

void handle_vms(Call *call)
{
    call_offload(call, answer_vms, true);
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
