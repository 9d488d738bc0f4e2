#include "cli/output.h"

#include "base/message.h"
#include "base/text.h"

void output_vline(FILE *stream, const char *prefix, const char *format, va_list arguments)
{
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    g_autofree char *printable = text_printable(text);

    fprintf(stream, "%s%s\n", prefix, printable);
}

void output_line(const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    output_vline(stdout, "", format, arguments);
    va_end(arguments);
}

void output_note(const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    g_autofree char *raw = g_strdup_vprintf(format, arguments);
    va_end(arguments);

    g_autofree char *message = text_printable(message_shorten(raw));
    fflush(stdout);
    fprintf(stderr, "placerctl: %s\n", message);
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

/* It is held back because a command may fail after it has an answer, as drain --wait does. */
static json_t *document;

void output_json(const json_t *value)
{
    json_decref(document);
    document = json_copy((json_t *)value);
}

void output_finish_json(const char *code, const char *message)
{
    g_autoptr(json_t) whole = g_steal_pointer(&document);

    if (code && !whole)
        whole = json_object();
    if (code)
        json_object_update_new(whole, json_pack("{s:{s:s, s:o}}", "error", "code", code, "message",
                                                json_from_text(message)));
    if (!whole)
        return;

    g_autofree char *text = json_to_text(whole, true);
    fputs(text, stdout);
}
