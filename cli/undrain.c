/* placerctl undrain: returns drained hosts to service, and on request their VMs to them. */
#include "base/strings.h"
#include "cli/client.h"
#include "cli/show.h"
#include "cli/watch.h"

/* Replaces the answer's `operations` with the moves back to the hosts, which begin at its `id`. */
static bool list_moves(Watch *watch, const char *since, json_t *answer, GError **error)
{
    g_autoptr(json_t) all =
        watch_get(watch, "/v1/operations", json_pack("{s:s}", "since", since), error);
    json_t *moves = json_object_get(answer, "operations");

    json_array_clear(moves);
    JSON_EACH (operation, json_object_get(all, "operations")) {
        if (json_get_integer(operation, "id") >= json_get_integer(answer, "id") &&
            json_has_text(operation, "cause", "operator") &&
            strings_contain(watch->cli->words, json_get_text(operation, "to")))
            json_array_append(moves, operation);
    }
    return all;
}

static bool follow_moves(Watch *watch, const char *since, json_t *answer, GError **error)
{
    while (list_moves(watch, since, answer, error)) {
        int open = 0;
        int stayed = 0;

        JSON_EACH (move, json_object_get(answer, "operations")) {
            watch_show(watch, move);
            open += !json_get_text(move, "ended");
            stayed += json_get_text(move, "ended") && !json_has_text(move, "stage", "done");
        }
        if (open == 0 || !watch->wait)
            return stayed == 0 || error_set(error, ERROR_FAILED, "%d VM%s could not return", stayed,
                                            show_plural(stayed));
        if (!watch_pause(watch, error))
            break;
    }
    return false;
}

static bool run(Cli *cli, GError **error)
{
    g_auto(Watch) watch = {0};
    gboolean restore = FALSE;
    const GOptionEntry options[] = {
        {"restore", 0, 0, G_OPTION_ARG_NONE, &restore, "Move the hosts' VMs back", NULL},
        WATCH_OPTIONS(watch),
        {0},
    };

    if (!cli_parse(cli, options, 1, CLI_ANY, error) || !watch_begin(&watch, cli, error))
        return false;
    if (watch.wait && !restore)
        return cli_misuse(cli, error, "without --restore there is nothing to wait for");

    g_autoptr(json_t) status = restore ? client_get(cli, "/v1/status", NULL, error) : NULL;
    g_autoptr(json_t) params = json_object();

    json_set_texts(params, "hosts", cli->words);
    json_set_flag(params, "restore", restore);

    g_autoptr(json_t) answer =
        *error ? NULL : client_order(cli, "/v1/undrain", json_incref(params), error);
    g_autofree char *names = g_strjoinv(", ", cli->words);

    if (!answer)
        return false;
    if (json_get_flag(answer, "changed"))
        cli_progress(cli, "%s may take VMs again.", names);
    if (restore)
        json_object_set_new(answer, "operations", json_array());

    bool done = json_get_integer(answer, "id") == 0 ||
                follow_moves(&watch, json_get_text(status, "time"), answer, error);

    if (cli->json)
        output_json(answer);
    return done;
}

const CliCommand undrain_command = {
    .name = "undrain",
    .usage = "HOST... [--restore] [--wait]",
    .summary = "Return drained hosts to service",
    .details =
        "Without --restore, VMs come back only as far as load and rules call for it. With\n"
        "it, each VM that a host had when it was drained moves back, under the usual checks.\n"
        "The exit status is 1 if one cannot.",
    .examples = "placerctl undrain h3\n"
                "placerctl undrain h3 --restore --wait",
    .is_order = true,
    .run = run,
};
