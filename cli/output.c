#include "cli/output.h"

#include "base/text.h"

#include <errno.h>
#include <stdio.h>

G_GNUC_PRINTF(3, 0)
static void write_line(FILE *stream, const char *prefix, const char *format, va_list arguments)
{
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    g_autofree char *printable = text_printable(text);

    fprintf(stream, "%s%s\n", prefix, printable);
}

void output_line(const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    write_line(stdout, "", format, arguments);
    va_end(arguments);
}

void output_say(const Cli *cli, const char *format, ...)
{
    va_list arguments;

    if (cli->json)
        return;
    va_start(arguments, format);
    write_line(stdout, "", format, arguments);
    va_end(arguments);
    fflush(stdout);
}

void output_note(const char *format, ...)
{
    va_list arguments;

    fflush(stdout);
    va_start(arguments, format);
    write_line(stderr, "placerctl: ", format, arguments);
    va_end(arguments);
}

static void write_table(const Table *table, const char *indent)
{
    g_autoptr(GString) text = g_string_new(NULL);

    table_render(table, indent, text);
    fputs(text->str, stdout);
}

void output_table(const Table *table)
{
    write_table(table, "");
}

void output_section(const char *heading, const Table *table)
{
    putchar('\n');
    output_line("%s", heading);
    write_table(table, "  ");
}

void output_json(const json_t *value)
{
    g_autofree char *text = json_to_text(value, true);

    fputs(text, stdout);
}

bool output_answer(const Cli *cli, const json_t *answer, void (*print)(const json_t *answer))
{
    if (answer && cli->json)
        output_json(answer);
    else if (answer)
        print(answer);
    return answer;
}

int output_conclude(const GError *error)
{
    if (error) {
        output_note("%s", error->message);
        return error_exit_status(error);
    }
    if (fflush(stdout) == 0 && !ferror(stdout))
        return EXIT_SUCCESS;
    output_note("cannot write the output: %s", g_strerror(errno));
    return EXIT_FAILURE;
}
