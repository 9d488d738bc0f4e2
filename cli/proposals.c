/* placerctl proposals, approve and reject: handle the batches that wait for approval. */
#include "cli/client.h"
#include "cli/show.h"
#include "cli/watch.h"

#include <inttypes.h>

/* Returns the list of proposed operations. */
static json_t *get_proposals(const Cli *cli, GError **error)
{
    g_autoptr(json_t) open = client_get(cli, "/v1/operations", NULL, error);
    json_t *proposals = open ? json_array() : NULL;

    JSON_EACH (operation, json_object_get(open, "operations")) {
        if (json_has_text(operation, "stage", "proposed"))
            json_array_append(proposals, operation);
    }
    return proposals;
}

static void print(const json_t *answer)
{
    const json_t *proposals = json_object_get(answer, "proposals");

    if (json_array_size(proposals) == 0) {
        output_line("No proposals.");
        return;
    }
    output_line("Actions under one id are approved or rejected together.");
    show_proposals(proposals);
}

static bool run_proposals(Cli *cli, GError **error)
{
    json_t *proposals = cli_parse(cli, NULL, 0, 0, error) ? get_proposals(cli, error) : NULL;
    g_autoptr(json_t) answer = proposals ? json_pack("{s:o}", "proposals", proposals) : NULL;

    return cli_print(cli, answer, print);
}

static bool add_all_ids(const Cli *cli, GArray *ids, GError **error)
{
    g_autoptr(json_t) proposals = get_proposals(cli, error);

    JSON_EACH (operation, proposals) {
        int64_t id = json_get_integer(operation, "batch");

        if (ids->len == 0 || g_array_index(ids, int64_t, ids->len - 1) != id)
            g_array_append_val(ids, id);
    }
    if (proposals && ids->len == 0)
        cli_progress(cli, "No proposals.");
    return proposals;
}

static bool add_ids(const Cli *cli, bool all, GArray *ids, GError **error)
{
    if (all == (cli->word_count > 0))
        return cli_misuse(cli, error, "expected either ids or --all");
    for (int i = 0; i < cli->word_count; i++) {
        int64_t id = 0;

        if (!cli_read_number("id", cli->words[i], &id, error))
            return false;
        g_array_append_val(ids, id);
    }
    return !all || add_all_ids(cli, ids, error);
}

/* One failure does not stop the rest. Each is printed, and the last is the command's error. */
static void keep_failure(GError **kept, GError *failure)
{
    if (failure && *kept) {
        output_note("%s", (*kept)->message);
        g_clear_error(kept);
    }
    if (failure)
        *kept = failure;
}

/* Posts each given id, or with `all` every proposal's. Returns the accepted requests' answers. */
static json_t *send_each(const Cli *cli, const char *path, bool all, GError **error)
{
    g_autoptr(GArray) ids = g_array_new(FALSE, FALSE, sizeof(int64_t));

    if (!add_ids(cli, all, ids, error))
        return NULL;

    json_t *answers = json_array();
    for (guint i = 0; i < ids->len; i++) {
        GError *failure = NULL;
        json_t *answer = client_post(
            cli, path, json_pack("{s:I}", "id", (json_int_t)g_array_index(ids, int64_t, i)),
            &failure);

        if (answer)
            json_array_append_new(answers, answer);
        keep_failure(error, failure);
    }
    return answers;
}

static bool run_approve(Cli *cli, GError **error)
{
    g_auto(Watch) watch = {0};
    gboolean all = FALSE;
    const GOptionEntry options[] = {
        {"all", 0, 0, G_OPTION_ARG_NONE, &all, "Approve every proposal", NULL},
        WATCH_OPTIONS(watch),
        {0},
    };

    if (!cli_parse(cli, options, 0, CLI_ANY, error) || !watch_begin(&watch, cli, error))
        return false;

    g_autoptr(json_t) answer =
        json_pack("{s:o}", "approved", send_each(cli, "/v1/approve", all, error));
    JSON_EACH (approved, json_object_get(answer, "approved")) {
        GError *failure = NULL;

        cli_progress(cli, "Approved %" PRId64 ".", json_get_integer(approved, "id"));
        watch_batch(&watch, json_get_integer(approved, "id"), approved, &failure);
        keep_failure(error, failure);
    }
    if (answer && cli->json)
        output_json(answer);
    return !*error;
}

static bool run_reject(Cli *cli, GError **error)
{
    gboolean all = FALSE;
    const GOptionEntry options[] = {
        {"all", 0, 0, G_OPTION_ARG_NONE, &all, "Reject every proposal", NULL},
        {0},
    };

    if (!cli_parse(cli, options, 0, CLI_ANY, error))
        return false;

    g_autoptr(json_t) answer =
        json_pack("{s:o}", "rejected", send_each(cli, "/v1/reject", all, error));
    JSON_EACH (rejected, json_object_get(answer, "rejected"))
        cli_progress(cli, "Rejected %" PRId64 ".", json_get_integer(rejected, "id"));
    if (answer && cli->json)
        output_json(answer);
    return !*error;
}

const CliCommand proposals_command = {
    .name = "proposals",
    .usage = "",
    .summary = "List what waits for approval, or what dry-run would do",
    .details = "A proposal keeps its id for as long as placerd still wants it, and then expires.",
    .examples = "placerctl proposals",
    .run = run_proposals,
};

const CliCommand approve_command = {
    .name = "approve",
    .usage = "ID... [--wait]\n"
             "--all [--wait]",
    .summary = "Carry out proposals",
    .details = "Each is checked again, and refused if it is no longer safe.",
    .examples = "placerctl approve 42 --wait\n"
                "placerctl approve --all",
    .run = run_approve,
};

const CliCommand reject_command = {
    .name = "reject",
    .usage = "ID...\n"
             "--all",
    .summary = "Reject proposals",
    .examples = "placerctl reject 42",
    .run = run_reject,
};
