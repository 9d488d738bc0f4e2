/* placerctl plan: shows what the planner would do now. */
#include "cli/query.h"

static bool run(Cli *cli, GError **error)
{
    CliQuery query = {0};
    const GOptionEntry options[] = {CLUSTER_OPTION(query), WHAT_IF_OPTIONS(query), {0}};

    if (!cli_parse(cli, options, 0, 0, error))
        return false;

    g_autoptr(json_t) params = json_object();
    g_autoptr(json_t) plan = cli_query_run(cli, &query, "/v1/plan", query_plan, params, error);
    return cli_print(cli, plan, cli_query_print_plan);
}

const CliCommand plan_command = {
    .name = "plan",
    .usage = "[--cluster FILE] [WHAT-IF...]",
    .summary = "Show what placerd would do now, and why",
    .details = "Nothing is changed. The exit status is 0 whatever stays unresolved.",
    .examples = "placerctl plan\n"
                "placerctl plan --fail h2\n"
                "placerctl plan --cluster cluster.yaml --set thresholds.cpu.high=70%",
    .run = run,
};
