#include "cli/output.h"
#include "cli/question.h"

static bool run(Cli *cli, GError **error)
{
    g_auto(Question) question = {0};
    const GOptionEntry options[] = {CLUSTER_OPTION(question), WHAT_IF_OPTIONS(question), {0}};

    if (!cli_parse(cli, options, 0, 0, error))
        return false;

    g_autoptr(json_t) params = json_object();
    g_autoptr(json_t) plan = question_ask(cli, &question, "/v1/plan", query_plan, params, error);
    return output_answer(cli, plan, question_print_plan);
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
