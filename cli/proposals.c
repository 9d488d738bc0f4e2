/* placerctl proposals, approve and reject: handle the batches that wait for approval. */
#include "cli/client.h"
#include "cli/listed.h"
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

    if (proposals)
        listed_save(cli, proposals);
    return cli_print(cli, answer, print);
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

static bool has_whole_batch(const json_t *others, const json_t *some, int64_t batch)
{
    JSON_EACH (operation, some) {
        if (json_get_integer(operation, "batch") == batch && !listed_has(others, operation))
            return false;
    }
    return true;
}

/* The batches in `some` that are, or are not, among `others` with all their operations. */
static GArray *batches_of(const json_t *some, const json_t *others, bool among)
{
    GArray *ids = g_array_new(FALSE, FALSE, sizeof(int64_t));
    int64_t last = 0;

    JSON_EACH (operation, some) {
        int64_t id = json_get_integer(operation, "batch");

        if (id != last && has_whole_batch(others, some, id) == among)
            g_array_append_val(ids, id);
        last = id;
    }
    return ids;
}

static void refuse_ids(const GArray *ids, const char *why, GError **error)
{
    g_autoptr(GString) list = g_string_new(NULL);
    GError *failure = NULL;

    for (guint i = 0; i < ids->len; i++)
        g_string_append_printf(list, "%s%" PRId64, i > 0 ? ", " : "",
                               g_array_index(ids, int64_t, i));
    if (ids->len > 0)
        error_set(&failure, ERROR_REFUSED, "%s: %s; see placerctl proposals", why, list->str);
    keep_failure(error, failure);
}

/* The proposals that were listed and still stand. Any difference from the list sets `error` too. */
static GArray *find_listed(const Cli *cli, GError **error)
{
    g_autoptr(json_t) proposals = get_proposals(cli, error);

    if (!proposals)
        return NULL;

    g_autoptr(json_t) listed = listed_take(cli);
    g_autoptr(GArray) gone = batches_of(listed, proposals, false);
    g_autoptr(GArray) unseen = batches_of(proposals, listed, false);

    if (json_array_size(proposals) == 0)
        cli_progress(cli, "No proposals.");
    else
        refuse_ids(gone, "no longer proposed", error);
    refuse_ids(unseen, "left alone, because --all takes only the proposals that you last listed",
               error);
    return batches_of(proposals, listed, true);
}

static GArray *read_ids(const Cli *cli, GError **error)
{
    g_autoptr(GArray) ids = g_array_new(FALSE, FALSE, sizeof(int64_t));

    for (int i = 0; i < cli->word_count; i++) {
        int64_t id = 0;

        if (!cli_read_number("id", cli->words[i], &id, error))
            return NULL;
        g_array_append_val(ids, id);
    }
    return g_steal_pointer(&ids);
}

/* Posts each given id, or with `all` each listed one. The answer has the replies under `key`. */
static json_t *send_each(const Cli *cli, const char *path, const char *key, bool all,
                         GError **error)
{
    if (all == (cli->word_count > 0)) {
        cli_misuse(cli, error, "expected either ids or --all");
        return NULL;
    }

    g_autoptr(GArray) ids = all ? find_listed(cli, error) : read_ids(cli, error);
    if (!ids)
        return NULL;

    json_t *replies = json_array();
    bool changed = false;
    for (guint i = 0; i < ids->len; i++) {
        GError *failure = NULL;
        json_t *reply = client_order(
            cli, path, json_pack("{s:I}", "id", (json_int_t)g_array_index(ids, int64_t, i)),
            &failure);

        changed |= json_get_flag(reply, "changed");
        if (reply)
            json_array_append_new(replies, reply);
        keep_failure(error, failure);
    }
    return json_pack("{s:b, s:o}", "changed", changed, key, replies);
}

static bool run_approve(Cli *cli, GError **error)
{
    g_auto(Watch) watch = {0};
    gboolean all = FALSE;
    const GOptionEntry options[] = {
        {"all", 0, 0, G_OPTION_ARG_NONE, &all, "Approve those that you last listed", NULL},
        WATCH_OPTIONS(watch),
        {0},
    };

    if (!cli_parse(cli, options, 0, CLI_ANY, error) || !watch_begin(&watch, cli, error))
        return false;

    g_autoptr(json_t) answer = send_each(cli, "/v1/approve", "approved", all, error);
    JSON_EACH (approved, json_object_get(answer, "approved")) {
        GError *failure = NULL;

        if (json_get_flag(approved, "changed"))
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
        {"all", 0, 0, G_OPTION_ARG_NONE, &all, "Reject those that you last listed", NULL},
        {0},
    };

    if (!cli_parse(cli, options, 0, CLI_ANY, error))
        return false;

    g_autoptr(json_t) answer = send_each(cli, "/v1/reject", "rejected", all, error);
    JSON_EACH (rejected, json_object_get(answer, "rejected")) {
        if (json_get_flag(rejected, "changed"))
            cli_progress(cli, "Rejected %" PRId64 ".", json_get_integer(rejected, "id"));
    }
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
    .details = "Each is checked again, and refused if it is no longer safe. --all takes the\n"
               "proposals that placerctl proposals or status last showed you in this terminal.\n"
               "It leaves any newer one alone, and the exit status is then 1.",
    .examples = "placerctl approve 42 --wait\n"
                "placerctl proposals && placerctl approve --all",
    .is_order = true,
    .run = run_approve,
};

const CliCommand reject_command = {
    .name = "reject",
    .usage = "ID...\n"
             "--all",
    .summary = "Reject proposals",
    .examples = "placerctl reject 42",
    .is_order = true,
    .run = run_reject,
};
