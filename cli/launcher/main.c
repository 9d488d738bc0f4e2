/*
 * What is installed as placerctl. Loading libvirt, libcurl and their fifty libraries takes several
 * times as long as planning a small cluster, so this program links none of them. It plans a cluster
 * file itself, and for anything else becomes the whole placerctl, cli/main.c, from libexec.
 */
#include "cli/client.h"
#include "cli/commands.h"
#include "cli/output.h"
#include "model/rule.h"

#include <errno.h>
#include <locale.h>
#include <unistd.h>

#define WHOLE_PROGRAM "../libexec/placerd/placerctl"

static char **command_line;

static bool hand_over(GError **error)
{
    g_autofree char *self = g_file_read_link("/proc/self/exe", error);

    if (!self)
        return false;

    g_autofree char *folder = g_path_get_dirname(self);
    g_autofree char *whole = g_canonicalize_filename(WHOLE_PROGRAM, folder);
    execv(whole, command_line);
    return error_set(error, ERROR_FAILED, "cannot run %s: %s", whole, g_strerror(errno));
}

/* Takes the place of cli/client.c's. A plan has read and printed nothing when it asks the daemon.
 */
json_t *client_get(const Cli *cli G_GNUC_UNUSED, const char *path G_GNUC_UNUSED, json_t *params,
                   GError **error)
{
    json_decref(params);
    hand_over(error);
    return NULL;
}

static void plan(int argc, char **argv, GError **error)
{
    g_auto(Cli) cli = {.command = &plan_command, .arguments = g_new0(char *, argc)};

    setlocale(LC_CTYPE, NAME_LOCALE);
    cli.arguments[0] = g_strdup(argv[0]);
    for (int i = 2; i < argc; i++)
        cli.arguments[i - 1] = g_strdup(argv[i]);
    plan_command.run(&cli, error);
}

int main(int argc, char **argv)
{
    g_autoptr(GError) error = NULL;

    command_line = argv;
    if (argc > 1 && g_str_equal(argv[1], plan_command.name))
        plan(argc, argv, &error);
    else
        hand_over(&error);
    return output_conclude(error);
}
