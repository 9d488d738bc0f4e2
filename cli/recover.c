/* placerctl recover: fences a dead host and restarts its VMs, or shows what that would do. */
#include "cli/client.h"
#include "cli/query.h"
#include "cli/show.h"
#include "cli/watch.h"

static json_t *host_params(const Cli *cli)
{
    return json_pack("{s:o}", "host", json_from_text(cli->words[0]));
}

static bool check(const Cli *cli, bool confirm_down, bool unguarded, GError **error)
{
    json_t *params = host_params(cli);

    json_set_flag(params, "unguarded", unguarded);

    g_autoptr(json_t) plan = client_get(cli, "/v1/recover/check", params, error);
    g_autoptr(json_t) host = plan ? client_get(cli, "/v1/recovery", host_params(cli), error) : NULL;
    if (!host)
        return false;

    const char *problem = confirm_down ? NULL : json_get_text(host, "fence_problem");
    size_t left = json_array_size(json_object_get(plan, "unresolved"));

    json_object_set_new(plan, "fence_problem", json_from_text(problem));
    cli_print(cli, plan, cli_query_print_plan);
    if (problem)
        return error_set(error, ERROR_REFUSED, "%s could not be fenced: %s", cli->words[0],
                         problem);
    return left == 0 || error_set(error, ERROR_REFUSED, "%zu VM%s would stay down", left,
                                  show_plural((int64_t)left));
}

static bool has_passed_checks(const json_t *operation)
{
    return !json_has_text(operation, "stage", "queued") &&
           !json_has_text(operation, "stage", "checking");
}

/* placerd first makes sure that the host is silent, and its refusal must reach the caller. */
static bool await_checks(Watch *watch, int64_t id, GError **error)
{
    do {
        g_autoptr(json_t) batch =
            watch_get(watch, "/v1/operations", json_pack("{s:I}", "batch", (json_int_t)id), error);

        if (!batch)
            return false;
        if (has_passed_checks(json_array_get(json_object_get(batch, "operations"), 0)))
            return true;
    } while (watch_pause(watch, error));
    return false;
}

static void show_vm(Watch *watch, const json_t *vm)
{
    const char *reason = json_get_text(vm, "reason");
    g_autofree char *text =
        json_has_text(vm, "state", "running")
            ? g_strdup_printf("%s runs on %s.", show_text(vm, "vm"), show_text(vm, "host"))
            : g_strdup_printf("%s is %s%s%s", show_text(vm, "vm"), show_text(vm, "state"),
                              reason ? ": " : ".", reason ? reason : "");
    const char *key = show_text(vm, "uuid");

    if (g_strcmp0(g_hash_table_lookup(watch->shown, key), text) == 0)
        return;
    cli_progress(watch->cli, "%s", text);
    g_hash_table_replace(watch->shown, g_strdup(key), g_steal_pointer(&text));
}

static bool await_vms(Watch *watch, json_t *answer, GError **error)
{
    do {
        g_autoptr(json_t) host = watch_get(watch, "/v1/recovery", host_params(watch->cli), error);
        json_t *vms = json_array();
        int waiting = 0, down = 0;

        json_object_set_new(answer, "vms", vms);
        if (!host)
            return false;
        JSON_EACH (vm, json_object_get(host, "vms")) {
            if (!json_has_text(vm, "lost_from", watch->cli->words[0]))
                continue;
            json_array_append(vms, vm);
            show_vm(watch, vm);
            waiting += json_has_text(vm, "state", "waiting");
            down += !json_has_text(vm, "state", "running");
        }
        if (waiting == 0)
            return down == 0 || error_set(error, ERROR_FAILED, "%d of %zu VMs %s not running", down,
                                          json_array_size(vms), down == 1 ? "is" : "are");
    } while (watch_pause(watch, error));
    return false;
}

static bool recover(Watch *watch, bool confirm_down, bool unguarded, GError **error)
{
    json_t *params = host_params(watch->cli);

    json_set_flag(params, "confirm_down", confirm_down);
    json_set_flag(params, "unguarded", unguarded);

    g_autoptr(json_t) answer = client_order(watch->cli, "/v1/recover", params, error);
    if (!answer)
        return false;

    int64_t id = json_get_integer(answer, "id");
    bool done = await_checks(watch, id, error) && watch_batch(watch, id, answer, error) &&
                (!watch->wait || await_vms(watch, answer, error));
    if (watch->cli->json)
        output_json(answer);
    return done;
}

static bool run(Cli *cli, GError **error)
{
    g_auto(Watch) watch = {0};
    gboolean only_check = FALSE, confirm_down = FALSE, unguarded = FALSE;
    const GOptionEntry options[] = {
        {"check", 0, 0, G_OPTION_ARG_NONE, &only_check, "Only show what would start where", NULL},
        {"confirm-down", 0, 0, G_OPTION_ARG_NONE, &confirm_down,
         "Do not fence it: you know that it is off", NULL},
        {"unguarded", 0, 0, G_OPTION_ARG_NONE, &unguarded,
         "Also restart VMs that it could start again when it boots", NULL},
        WATCH_OPTIONS(watch),
        {0},
    };

    if (!cli_parse(cli, options, 1, 1, error) || !watch_begin(&watch, cli, error))
        return false;
    if (only_check && watch.wait)
        return cli_misuse(cli, error, "--check changes nothing, so there is nothing to wait for");
    return only_check ? check(cli, confirm_down, unguarded, error)
                      : recover(&watch, confirm_down, unguarded, error);
}

const CliCommand recover_command = {
    .name = "recover",
    .usage = "HOST [--confirm-down] [--unguarded] [--wait]\n"
             "HOST [--confirm-down] [--unguarded] --check",
    .summary = "Cut a dead host's power, and restart its VMs on other hosts",
    .details =
        "It is refused while the host's agent or libvirt answers. The host then stays off until\n"
        "placerctl power on. With --wait, the exit status is 0 only once every VM runs again.\n"
        "If the host is in fact running, --confirm-down starts second copies of its VMs, which\n"
        "ruins their disks. Use it only when you have seen that the power is off.",
    .examples = "placerctl recover h3 --check\n"
                "placerctl recover h3 --wait",
    .is_order = true,
    .run = run,
};
