/* placerctl start: starts a stopped VM on the best host. */
#include "cli/client.h"
#include "cli/watch.h"

/* Whether `host`, or any host if that is NULL, reports but has not done so for that long. */
static bool is_report_due(const json_t *status, const char *host, double elapsed_s)
{
    JSON_EACH (each, json_object_get(status, "hosts")) {
        bool reports =
            !json_has_text(each, "state", "unknown") && !json_has_text(each, "state", "off");
        double age_s = json_get_number(each, "report_age_s");

        if (reports && (!host || json_has_text(each, "name", host)) && age_s >= elapsed_s &&
            !json_has_text(each, "state", "excluded"))
            return true;
    }
    return false;
}

/*
 * The daemon answers from the last reports, and the VM may have been stopped or defined since. So
 * "already running" and "unknown VM" are believed only once the hosts have reported again.
 */
static bool await_reports(Watch *watch, const char *name, GError **error)
{
    int64_t began_us = g_get_monotonic_time();
    g_autoptr(json_t) answer =
        client_get(watch->cli, "/v1/vms", json_pack("{s:o}", "name", json_from_text(name)), NULL);
    const json_t *vm = json_array_get(json_object_get(answer, "vms"), 0);

    while (!json_has_text(vm, "state", "stopped")) {
        double elapsed_s = (double)(g_get_monotonic_time() - began_us) / G_USEC_PER_SEC;
        g_autoptr(json_t) status = client_get(watch->cli, "/v1/status", NULL, error);

        if (!is_report_due(status, json_get_text(vm, "host"), elapsed_s))
            return status;
        if (!watch_pause(watch, error))
            return false;
    }
    return true;
}

static bool run(Cli *cli, GError **error)
{
    g_auto(Watch) watch = {0};
    const GOptionEntry options[] = {WATCH_OPTIONS(watch), {0}};

    if (!cli_parse(cli, options, 1, 2, error) || !watch_begin(&watch, cli, error) ||
        !await_reports(&watch, cli->words[0], error))
        return false;

    json_t *params = json_object();
    json_set_text(params, "vm", cli->words[0]);
    json_set_text(params, "host", cli->words[1]);
    return watch_request(&watch, "/v1/start", params, error);
}

const CliCommand start_command = {
    .name = "start",
    .usage = "VM [HOST] [--wait]",
    .summary = "Start a stopped VM on the best host",
    .details =
        "With no HOST, the policy chooses. The VM's definition moves there if need be, and a\n"
        "VM that cannot move starts where it is. For a running VM, nothing changes.",
    .examples = "placerctl start web1 --wait\n"
                "placerctl start web1 h2",
    .is_order = true,
    .run = run,
};
