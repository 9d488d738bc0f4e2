/* placerctl: finds the command among the arguments and runs it. */
#include "base/paths.h"
#include "cli/commands.h"
#include "cli/output.h"
#include "model/rule.h"

#include <locale.h>
#include <stdio.h>

static void print_help(void)
{
    puts("Usage: placerctl [--socket PATH] [--json] COMMAND [ARGUMENT...]\n"
         "\n"
         "Watch and steer placerd, which balances the load of a KVM cluster.");
    commands_print();
    puts("\n"
         "Options, before or after the command:\n"
         "  --socket PATH  placerd's control socket; by default $PLACERD_SOCKET,\n"
         "                 or else " DEFAULT_CONTROL_SOCKET "\n"
         "  --json         Print JSON, for scripts\n"
         "  --help         Show this help, or that of the command\n"
         "  --version      Show the version\n"
         "\n"
         "Examples:\n"
         "  placerctl status\n"
         "  placerctl explain web1\n"
         "  placerctl drain h3 --check\n"
         "  placerctl plan --cluster cluster.yaml --fail h2\n"
         "\n"
         "The exit status is 0 when done, 1 on failure or refusal, 2 for bad usage or input.");
}

/* Takes the first word that is neither an option nor an option's value out of `arguments`. */
static char *take_name(GStrv arguments)
{
    for (char **word = arguments; *word; word++) {
        char *name = *word;

        if (g_str_equal(name, "--socket") && word[1]) {
            word++;
        } else if (name[0] != '-' && word != arguments) {
            memmove(word, word + 1, g_strv_length(word) * sizeof *word);
            return name;
        }
    }
    return NULL;
}

static bool has_argument(const Cli *cli, const char *word)
{
    return g_strv_contains((const char *const *)cli->arguments, word);
}

static bool run_without_command(const Cli *cli, GError **error)
{
    if (has_argument(cli, "--version"))
        puts("placerctl " PLACERD_VERSION);
    else if (has_argument(cli, "--help") || has_argument(cli, "-h"))
        print_help();
    else
        return error_set(error, ERROR_INVALID, "expected a command; see placerctl --help");
    return true;
}

static bool run(Cli *cli, GError **error)
{
    g_autofree char *name = take_name(cli->arguments);

    if (g_strcmp0(name, "help") == 0) {
        g_free(name);
        name = take_name(cli->arguments);
        g_strfreev(cli->arguments);
        cli->arguments = g_strsplit("placerctl --help", " ", -1);
    }
    if (!name)
        return run_without_command(cli, error);
    cli->command = commands_find(name, error);
    return cli->command && cli->command->run(cli, error);
}

int main(int argc G_GNUC_UNUSED, char **argv)
{
    g_auto(Cli) cli = {.arguments = g_strdupv(argv)};
    g_autoptr(GError) error = NULL;

    setlocale(LC_CTYPE, NAME_LOCALE);
    run(&cli, &error);
    return output_conclude(error);
}
