#include "cli/question.h"

#include "cli/client.h"
#include "codec/cluster_file.h"
#include "codec/plan_json.h"
#include "policies/policies.h"

#include <stdio.h>

static Snapshot *load(const Question *question, GError **error)
{
    g_autoptr(YamlFile) file = yaml_file_load(question->cluster, error);
    g_autoptr(Snapshot) snapshot = file ? cluster_file_read(file, error) : NULL;

    if (snapshot && !question->policy && !policies_find(snapshot->settings->policy, error)) {
        yaml_locate(file, yaml_at(&file->root, "settings.policy"), error);
        return NULL;
    }
    return g_steal_pointer(&snapshot);
}

json_t *question_ask(const Cli *cli, const Question *question, const char *path, QueryFunc query,
                     json_t *params, GError **error)
{
    json_set_texts(params, "drain", question->drain);
    json_set_texts(params, "fail", question->fail);
    json_set_texts(params, "set", question->set);
    json_set_text(params, "policy", question->policy);
    if (!question->cluster)
        return client_get(cli, path, json_incref(params), error);

    g_autoptr(Snapshot) snapshot = load(question, error);
    return snapshot ? query(snapshot, params, error) : NULL;
}

void question_print_plan(const json_t *plan)
{
    g_autofree char *text = plan_json_to_text(plan);

    fputs(text, stdout);
}

void question_clear(Question *question)
{
    g_free(question->cluster);
    g_free(question->policy);
    g_strfreev(question->drain);
    g_strfreev(question->fail);
    g_strfreev(question->set);
}
