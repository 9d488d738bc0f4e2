#include "cli/query.h"

#include "cli/client.h"
#include "codec/cluster_file.h"
#include "codec/plan_json.h"
#include "policies/policies.h"

Snapshot *cli_query_load(const CliQuery *query, GError **error)
{
    g_autoptr(YamlFile) file = cluster_file_open(query->cluster, error);
    g_autoptr(Snapshot) snapshot = file ? cluster_file_read(file, error) : NULL;

    if (snapshot && !query->policy && !policies_find(snapshot->settings->policy, error)) {
        yaml_locate(file, yaml_at(&file->root, "settings.policy"), error);
        return NULL;
    }
    return g_steal_pointer(&snapshot);
}

void cli_query_set_what_ifs(const CliQuery *query, json_t *params)
{
    json_set_texts(params, "drain", query->drain);
    json_set_texts(params, "fail", query->fail);
    json_set_texts(params, "set", query->set);
    json_set_text(params, "policy", query->policy);
}

void cli_query_set_new_vm(const NewVmOptions *vm, json_t *params)
{
    json_set_text(params, "memory", vm->memory);
    json_set_text(params, "cpu_used", vm->cpu_used);
    json_set_text(params, "template", vm->template);
    json_set_text(params, "name", vm->name);
    json_set_texts(params, "tag", vm->tags);
}

json_t *cli_query_run(const Cli *cli, const CliQuery *query, const char *path, QueryFunc func,
                      json_t *params, GError **error)
{
    cli_query_set_what_ifs(query, params);
    if (!query->cluster)
        return client_get(cli, path, json_incref(params), error);

    g_autoptr(Snapshot) snapshot = cli_query_load(query, error);
    return snapshot ? func(snapshot, params, error) : NULL;
}

void cli_query_print_plan(const json_t *plan)
{
    g_autofree char *text = plan_json_to_text(plan);

    fputs(text, stdout);
}
