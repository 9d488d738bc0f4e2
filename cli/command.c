#include "cli/command.h"

#include "base/strings.h"
#include "base/text.h"
#include "base/units.h"

static void print_lines(const char *first, const char *rest, const char *text)
{
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);

    printf("%s%s\n", first, lines[0] ? lines[0] : "");
    for (int i = 1; lines[0] && lines[i]; i++)
        printf("%s%s\n", rest, lines[i]);
}

static void print_help(const CliCommand *command, const GOptionEntry *entries)
{
    g_autofree char *first = g_strdup_printf("Usage: placerctl %s ", command->name);
    g_autofree char *rest = g_strdup_printf("       placerctl %s ", command->name);
    g_autoptr(Table) table = table_new("", "", NULL);

    print_lines(first, rest, command->usage);
    printf("\n%s.\n", command->summary);
    if (command->details)
        printf("\n%s\n", command->details);
    for (const GOptionEntry *entry = entries; *entry->long_name; entry++) {
        if (entry->flags & G_OPTION_FLAG_HIDDEN)
            continue;
        table_cell(table, "--%s %s", entry->long_name,
                   entry->arg_description ? entry->arg_description : "");
        table_cell(table, "%s", entry->description);
    }
    output_section("Options:", table);
    printf("\nExamples:\n");
    print_lines("  ", "  ", command->examples);
}

/* Declares string options as file names, which GLib does not convert from the locale. */
static void add_entries(GArray *entries, const GOptionEntry *options)
{
    for (; options && options->long_name; options++) {
        GOptionEntry entry = *options;

        if (entry.arg == G_OPTION_ARG_STRING)
            entry.arg = G_OPTION_ARG_FILENAME;
        if (entry.arg == G_OPTION_ARG_STRING_ARRAY)
            entry.arg = G_OPTION_ARG_FILENAME_ARRAY;
        g_array_append_val(entries, entry);
    }
}

static bool check_option_names(const Cli *cli, const GOptionEntry *entries, GError **error)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);

    for (; *entries->long_name; entries++)
        g_ptr_array_add(names, g_strconcat("--", entries->long_name, NULL));
    for (char **word = cli->arguments; *word && !g_str_equal(*word, "--"); word++) {
        g_autofree char *name = g_strndup(*word, strcspn(*word, "="));

        if (g_str_has_prefix(name, "--") &&
            !g_ptr_array_find_with_equal_func(names, name, g_str_equal, NULL))
            return text_unknown(error, "option", name, (const char *const *)names->pdata,
                                names->len);
    }
    return true;
}

static bool parse_entries(const Cli *cli, const GOptionEntry *entries, GError **error)
{
    g_autoptr(GOptionContext) context = g_option_context_new(NULL);
    g_auto(GStrv) arguments = g_strdupv(cli->arguments);
    g_autoptr(GError) failure = NULL;

    g_option_context_set_help_enabled(context, FALSE);
    g_option_context_add_main_entries(context, entries, NULL);
    if (g_option_context_parse_strv(context, &arguments, &failure))
        return true;
    failure->message[0] = g_ascii_tolower(failure->message[0]);
    return check_option_names(cli, entries, error) &&
           cli_misuse(cli, error, "%s", failure->message);
}

static void own_values(Cli *cli, const GOptionEntry *entries)
{
    cli->values = g_ptr_array_new_with_free_func(g_free);
    cli->lists = g_ptr_array_new_with_free_func((GDestroyNotify)g_strfreev);
    for (; entries->long_name; entries++) {
        if (entries->arg == G_OPTION_ARG_FILENAME)
            g_ptr_array_add(cli->values, *(char **)entries->arg_data);
        else if (entries->arg == G_OPTION_ARG_FILENAME_ARRAY)
            g_ptr_array_add(cli->lists, *(GStrv *)entries->arg_data);
    }
}

bool cli_parse(Cli *cli, const GOptionEntry *options, int min_words, int max_words, GError **error)
{
    gboolean help = FALSE;
    const GOptionEntry globals[] = {
        {"json", 0, 0, G_OPTION_ARG_NONE, &cli->json, "Print JSON, for scripts", NULL},
        {"socket", 0, 0, G_OPTION_ARG_STRING, &cli->socket, "placerd's control socket", "PATH"},
        {"help", 'h', 0, G_OPTION_ARG_NONE, &help, "Show this help", NULL},
        {G_OPTION_REMAINING, 0, 0, G_OPTION_ARG_STRING_ARRAY, &cli->words, NULL, NULL},
        {0},
    };
    const GOptionEntry for_orders[] = {
        {"reason", 0, 0, G_OPTION_ARG_STRING, &cli->reason, "Say why, for the history", "TEXT"},
        {0},
    };
    g_autoptr(GArray) all = g_array_new(TRUE, TRUE, sizeof(GOptionEntry));

    add_entries(all, options);
    add_entries(all, cli->command->is_order ? for_orders : NULL);
    add_entries(all, globals);
    const GOptionEntry *entries = &g_array_index(all, GOptionEntry, 0);

    if (!parse_entries(cli, entries, error))
        return false;
    if (help) {
        print_help(cli->command, entries);
        exit(EXIT_SUCCESS);
    }
    if (!cli->words)
        cli->words = g_new0(char *, 1);
    own_values(cli, entries);
    cli->word_count = (int)g_strv_length(cli->words);
    if (cli->word_count < min_words)
        return cli_misuse(cli, error, "expected %s %.*s", cli->command->name,
                          (int)strcspn(cli->command->usage, "\n"), cli->command->usage);
    if (cli->word_count > max_words)
        return cli_misuse(cli, error, "unexpected argument \"%s\"", cli->words[max_words]);
    return true;
}

bool cli_misuse(const Cli *cli, GError **error, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    return error_set(error, ERROR_INVALID, "%s; see placerctl %s --help", text, cli->command->name);
}

int cli_choose(const char *what, const char *word, const char *const *choices, GError **error)
{
    int index = strings_index(choices, word);

    if (index < 0)
        text_unknown(error, what, word, choices, g_strv_length((GStrv)choices));
    return index;
}

bool cli_read_number(const char *what, const char *word, int64_t *number, GError **error)
{
    return g_ascii_string_to_signed(word, 10, 1, G_MAXINT64, number, NULL) ||
           error_set(error, ERROR_INVALID, "%s: expected a whole number from 1, not \"%s\"", what,
                     word);
}

bool cli_set_number(json_t *params, const char *key, const char *word, GError **error)
{
    int64_t number = 0;

    return !word || (cli_read_number(key, word, &number, error) &&
                     json_object_set_new(params, key, json_integer(number)) == 0);
}

bool cli_read_duration(const char *option, const char *word, int64_t *ms, GError **error)
{
    if (!word || units_parse_duration(word, ms, error))
        return true;
    g_prefix_error(error, "%s: ", option);
    return false;
}

void cli_progress(const Cli *cli, const char *format, ...)
{
    va_list arguments;

    if (cli->json)
        return;
    va_start(arguments, format);
    output_vline(stdout, "", format, arguments);
    va_end(arguments);
    fflush(stdout);
}

bool cli_print(const Cli *cli, const json_t *answer, void (*print)(const json_t *answer))
{
    if (answer)
        (cli->json ? output_json : print)(answer);
    return answer;
}

void cli_clear(Cli *cli)
{
    g_strfreev(cli->arguments);
    g_clear_pointer(&cli->values, g_ptr_array_unref);
    g_clear_pointer(&cli->lists, g_ptr_array_unref);
}
