/* placerctl: the table of commands, and main(), which finds one in the arguments and runs it. */
#include "base/paths.h"
#include "base/strings.h"
#include "base/text.h"
#include "cli/client.h"
#include "model/rule.h"

#include <errno.h>
#include <locale.h>
extern const CliCommand approve_command;
extern const CliCommand backup_command;
extern const CliCommand cancel_command;
extern const CliCommand capacity_command;
extern const CliCommand cert_command;
extern const CliCommand disks_command;
extern const CliCommand doctor_command;
extern const CliCommand drain_command;
extern const CliCommand explain_command;
extern const CliCommand export_command;
extern const CliCommand fence_command;
extern const CliCommand history_command;
extern const CliCommand init_command;
extern const CliCommand maintain_command;
extern const CliCommand migrate_command;
extern const CliCommand names_command;
extern const CliCommand pause_command;
extern const CliCommand place_command;
extern const CliCommand plan_command;
extern const CliCommand power_command;
extern const CliCommand proposals_command;
extern const CliCommand queue_command;
extern const CliCommand recover_command;
extern const CliCommand reject_command;
extern const CliCommand reload_command;
extern const CliCommand resume_command;
extern const CliCommand simulate_command;
extern const CliCommand snapshot_command;
extern const CliCommand start_command;
extern const CliCommand status_command;
extern const CliCommand submit_command;
extern const CliCommand tag_command;
extern const CliCommand undrain_command;
extern const CliCommand vms_command;

typedef struct {
    const char *heading;
    const CliCommand *commands[16]; /* ends at the first NULL */
} Group;

static const Group groups[] = {
    {"Inspect:",
     {&status_command, &vms_command, &disks_command, &plan_command, &explain_command,
      &history_command, &snapshot_command, &names_command}},

    {"Act:",
     {&drain_command, &undrain_command, &maintain_command, &migrate_command, &cancel_command,
      &proposals_command, &approve_command, &reject_command, &pause_command, &resume_command,
      &power_command}},

    {"Recover from a dead host:", {&recover_command, &fence_command}},

    {"Start VMs:", {&start_command, &submit_command, &queue_command, &place_command}},

    {"Plan capacity and simulate:", {&capacity_command, &export_command, &simulate_command}},

    {"Set up:",
     {&init_command, &doctor_command, &reload_command, &cert_command, &tag_command,
      &backup_command}},
};

/* Fails as ERROR_NOT_FOUND, with the nearest name, if there is no such command. */
static const CliCommand *find_command(const char *name, GError **error)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new();

    for (size_t i = 0; i < G_N_ELEMENTS(groups); i++) {
        for (const CliCommand *const *command = groups[i].commands; *command; command++) {
            if (g_str_equal((*command)->name, name))
                return *command;
            g_ptr_array_add(names, (char *)(*command)->name);
        }
    }
    text_unknown(error, "command", name, (const char *const *)names->pdata, names->len);
    return NULL;
}

static void print_commands(void)
{
    for (size_t i = 0; i < G_N_ELEMENTS(groups); i++) {
        g_autoptr(Table) table = table_new("", "", NULL);

        for (const CliCommand *const *command = groups[i].commands; *command; command++) {
            table_cell(table, "%-10s", (*command)->name);
            table_cell(table, "%s", (*command)->summary);
        }
        output_section(groups[i].heading, table);
    }
}

static void print_help(void)
{
    puts("Usage: placerctl [--socket PATH] [--json] COMMAND [ARGUMENT...]\n"
         "\n"
         "Monitor and control placerd, which balances the load of a KVM cluster.");
    print_commands();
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

/* Removes and returns the first argument that is neither an option nor an option's value. */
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

static bool run_without_command(const Cli *cli, GError **error)
{
    if (strings_contain(cli->arguments, "--version"))
        puts("placerctl " PLACERD_VERSION);
    else if (strings_contain(cli->arguments, "--help") || strings_contain(cli->arguments, "-h"))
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
    cli->command = find_command(name, error);
    return cli->command && cli->command->run(cli, error);
}

/* Reads the arguments itself, since an error may have kept them from being parsed. */
static bool asks_for_json(char **arguments)
{
    for (; *arguments && !g_str_equal(*arguments, "--"); arguments++) {
        if (g_str_equal(*arguments, "--json"))
            return true;
    }
    return false;
}

/* Prints the command's error, or else any failure to write. Returns the exit status. */
static int finish(const GError *error, bool json)
{
    output_finish_json(json && error ? client_error_code(error) : NULL,
                       error ? error->message : NULL);
    if (error) {
        output_note("%s", error->message);
        return error_exit_status(error);
    }
    if (fflush(stdout) == 0 && !ferror(stdout))
        return EXIT_SUCCESS;
    output_note("cannot write the output: %s", g_strerror(errno));
    return EXIT_FAILURE;
}

int main(int argc G_GNUC_UNUSED, char **argv)
{
    g_auto(Cli) cli = {.arguments = g_strdupv(argv)};
    g_autoptr(GError) error = NULL;

    setlocale(LC_CTYPE, NAME_LOCALE);
    run(&cli, &error);
    return finish(error, asks_for_json(argv));
}
