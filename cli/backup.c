/* placerctl backup: saves a copy of placerd's state.db. */
#include "base/text.h"
#include "base/units.h"
#include "cli/client.h"

static bool save(const char *path, const GString *copy, GError **error)
{
    g_autoptr(GError) failure = NULL;
    g_autofree char *name = text_printable(path);

    return g_file_set_contents_full(path, copy->str, (gssize)copy->len,
                                    G_FILE_SET_CONTENTS_CONSISTENT | G_FILE_SET_CONTENTS_DURABLE,
                                    0600, &failure) ||
           error_set(error, ERROR_FAILED, "cannot write %s: %s", name, failure->message);
}

static void print_summary(const json_t *summary)
{
    output_line("Saved the state in %s (%s).", json_get_text(summary, "file"),
                units_size(json_get_integer(summary, "size_bytes")).text);
}

static bool run(Cli *cli, GError **error)
{
    gboolean force = false;
    const GOptionEntry options[] = {
        {"force", 0, 0, G_OPTION_ARG_NONE, &force, "Replace FILE if it exists", NULL},
        {0},
    };

    if (!cli_parse(cli, options, 1, 1, error))
        return false;

    const char *path = cli->words[0];
    g_autofree char *name = text_printable(path);

    /* The file is replaced by a rename, which must not take the place of a device. */
    if (g_file_test(path, G_FILE_TEST_EXISTS) && !g_file_test(path, G_FILE_TEST_IS_REGULAR))
        return error_set(error, ERROR_INVALID, "%s is not a regular file", name);
    if (g_file_test(path, G_FILE_TEST_EXISTS) && !force)
        return error_set(error, ERROR_INVALID, "%s exists; give --force to replace it", name);

    g_autoptr(GString) copy = client_post_for_bytes(cli, "/v1/backup", error);
    if (!copy || !save(path, copy, error))
        return false;

    g_autoptr(json_t) summary =
        json_pack("{s:o, s:I}", "file", json_from_text(path), "size_bytes", (json_int_t)copy->len);
    return cli_print(cli, summary, print_summary);
}

const CliCommand backup_command = {
    .name = "backup",
    .usage = "FILE [--force]",
    .summary = "Save a copy of placerd's state",
    .details =
        "The copy has the drains, the pause, the power states, the queue, the history and the\n"
        "forecasts. Only you can read it, because a queued VM's XML may hold a password.\n"
        "\n"
        "To restore it, stop placerd, move state.db* from state_dir to another folder, and\n"
        "copy FILE there as state.db, owned by placerd's user.",
    .examples = "placerctl backup /var/backups/placerd-$(date +%F).db",
    .run = run,
};
