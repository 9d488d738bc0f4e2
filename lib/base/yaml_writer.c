#include "base/yaml_writer.h"

#include "base/json_writer.h"

#include <string.h>

typedef struct YamlLevel Level;

static void start_line(YamlWriter *writer, int depth)
{
    int indent = 2 * (writer->syntax == SYNTAX_JSON ? depth : depth - 1);

    sink_drain(writer->sink, writer->out);
    if (writer->out->len == 0)
        return;
    g_string_append_c(writer->out, '\n');
    for (; indent > 0; indent--)
        g_string_append_c(writer->out, ' ');
}

static bool has_brackets(const YamlWriter *writer, const Level *level)
{
    return level->one_line || writer->syntax == SYNTAX_JSON;
}

static void start_entry(YamlWriter *writer)
{
    Level *level = &writer->levels[writer->depth - 1];

    if (has_brackets(writer, level) && json_append_comma(writer->out) && level->one_line)
        g_string_append_c(writer->out, ' ');
    if (!level->one_line)
        start_line(writer, writer->depth);
    if (level->kind == NODE_LIST && !has_brackets(writer, level))
        g_string_append(writer->out, "- ");
    level->filled = true;
}

static void start_value(YamlWriter *writer)
{
    if (writer->depth == 0)
        return;
    if (writer->levels[writer->depth - 1].kind == NODE_LIST)
        start_entry(writer);
    else
        g_string_append_c(writer->out, ' ');
}

void yaml_write_open(YamlWriter *writer, YamlKind kind, bool one_line)
{
    const Level *parent = writer->depth > 0 ? &writer->levels[writer->depth - 1] : NULL;
    Level level = {kind, one_line || (parent && (parent->one_line || parent->kind == NODE_LIST)),
                   false};

    g_assert(writer->depth < YAML_MAX_DEPTH);
    if (has_brackets(writer, &level)) {
        start_value(writer);
        g_string_append_c(writer->out, kind == NODE_LIST ? '[' : '{');
    }
    writer->levels[writer->depth++] = level;
}

void yaml_write_close(YamlWriter *writer)
{
    const Level *level = &writer->levels[--writer->depth];

    if (has_brackets(writer, level)) {
        if (level->filled && !level->one_line)
            start_line(writer, writer->depth);
        g_string_append_c(writer->out, level->kind == NODE_LIST ? ']' : '}');
    } else if (!level->filled) {
        yaml_write_literal(writer, level->kind == NODE_LIST ? "[]" : "{}");
    }
    if (writer->depth == 0)
        g_string_append_c(writer->out, '\n');
}

/* Whether every YAML reader, including one for YAML 1.1, reads `text` unquoted as that string. */
static bool is_plain(const char *text)
{
    static const char *const words[] = {"null", "true", "false", "yes", "no",
                                        "on",   "off",  "y",     "n"};
    const char *unit = text + strspn(text, G_CSET_DIGITS);

    if (!*unit || !strchr(unit == text ? G_CSET_a_2_z G_CSET_A_2_Z "/" : "BKMGTPdhms", *unit))
        return false;
    for (const char *c = text; *c; c++)
        if (!g_ascii_isalnum(*c) && !strchr("_-./=", *c))
            return false;
    for (size_t i = 0; i < G_N_ELEMENTS(words); i++)
        if (g_ascii_tolower(*text) == *words[i] && g_ascii_strcasecmp(text, words[i]) == 0)
            return false;
    return true;
}

static void append_text(YamlWriter *writer, const char *text)
{
    if (writer->syntax == SYNTAX_YAML && text && is_plain(text))
        g_string_append(writer->out, text);
    else
        json_append_string(writer->out, text);
}

void yaml_write_key(YamlWriter *writer, const char *key)
{
    start_entry(writer);
    append_text(writer, key);
    g_string_append_c(writer->out, ':');
}

void yaml_write_string(YamlWriter *writer, const char *text)
{
    start_value(writer);
    append_text(writer, text);
}

void yaml_write_literal(YamlWriter *writer, const char *text)
{
    start_value(writer);
    g_string_append(writer->out, text);
}

void yaml_write_number(YamlWriter *writer, double number)
{
    start_value(writer);
    json_append_number(writer->out, number);
}
