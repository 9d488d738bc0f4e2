/* Opening a file, finding nodes in it, and saying where they are. */
#include "base/yaml_file.h"

#include <string.h>

#include "base/error.h"
#include "base/file.h"
#include "base/text.h"
#include "base/units.h"
#include "base/yaml_parse.h"

#define MESSAGE_MAX_CHARS 400

static YamlFile *file_from_text(const char *name, bool has_lines, GString *text, GError **error)
{
    g_autoptr(YamlFile) file = g_new0(YamlFile, 1);
    g_autofree char *directory = g_path_get_dirname(name);

    file->name = text_printable(name);
    file->directory = g_canonicalize_filename(directory, NULL);
    file->has_lines = has_lines;
    file->root = (YamlNode){.line = 1, .column = 1};
    file->texts = g_string_chunk_new(64 * KIB);
    file->blocks = g_ptr_array_new_with_free_func(g_free);
    return yaml_parse_into(file, text, error) ? g_steal_pointer(&file) : NULL;
}

void yaml_file_free(YamlFile *file)
{
    g_free(file->name);
    g_free(file->directory);
    g_string_chunk_free(file->texts);
    g_ptr_array_unref(file->blocks);
    g_free(file);
}

YamlFile *yaml_file_load(const char *path, GError **error)
{
    g_autoptr(GString) text = file_read(path, YAML_MAX_BYTES, error);

    return text ? file_from_text(path, true, text, error) : NULL;
}

YamlFile *yaml_file_parse(const char *name, const char *text, GError **error)
{
    g_autoptr(GString) copy = g_string_new(text);

    return file_from_text(name, true, copy, error);
}

static YamlFile *refuse_assignment(const char *name, const char *assignment, GError **error)
{
    g_autofree char *printable = text_printable(assignment);

    error_set(error, ERROR_INVALID, "%s: expected key=value, not \"%s\"", name, printable);
    return NULL;
}

YamlFile *yaml_file_from_assignment(const char *name, const char *assignment, GError **error)
{
    g_auto(GStrv) sides = g_strsplit(assignment, "=", 2);

    if (g_strv_length(sides) != 2 || !*g_strstrip(sides[0]) || strchr(assignment, '\n'))
        return refuse_assignment(name, assignment, error);

    g_auto(GStrv) keys = g_strsplit(sides[0], ".", YAML_MAX_DEPTH);
    g_autoptr(GString) text = g_string_new(NULL);
    for (int depth = 0; keys[depth]; depth++)
        g_string_append_printf(text, "\n%*s%s:", depth, "", keys[depth]);
    g_string_append_printf(text, " %s", sides[1]);

    g_autoptr(YamlFile) file = file_from_text(name, false, text, error);
    if (!file)
        return NULL;

    /* An empty value would be read as no assignment at all. */
    const YamlNode *value = &file->root;
    for (char **key = keys; *key; key++)
        value = yaml_get(value, *key);
    return value ? g_steal_pointer(&file) : refuse_assignment(name, assignment, error);
}

const YamlNode *yaml_get(const YamlNode *mapping, const char *key)
{
    if (!mapping || mapping->kind != NODE_MAPPING)
        return NULL;
    for (uint32_t i = 0; i < mapping->count; i += 2) {
        const YamlNode *pair = &mapping->items[i];

        if (pair[0].text[0] == key[0] && strcmp(pair[0].text, key) == 0)
            return pair[1].kind == NODE_NULL ? NULL : &pair[1];
    }
    return NULL;
}

const YamlNode *yaml_at(const YamlNode *node, const char *path)
{
    g_auto(GStrv) keys = g_strsplit(path, ".", -1);

    for (char **key = keys; *key && yaml_get(node, *key); key++)
        node = yaml_get(node, *key);
    return node;
}

const YamlNode *yaml_item(const YamlNode *list, size_t index)
{
    return list->kind == NODE_LIST && index < list->count ? &list->items[index] : list;
}

/* Paths are searched for only when something is wrong, so that nodes need not carry them. */
static bool find_path(const YamlNode *node, const YamlNode *wanted, int depth, GString *path)
{
    if (node == wanted)
        return true;
    for (uint32_t i = 0; i < node->count && depth < YAML_MAX_DEPTH; i++) {
        if (!find_path(&node->items[i], wanted, depth + 1, path))
            continue;
        if (node->kind == NODE_LIST) {
            g_autofree char *index = g_strdup_printf("[%u]", i);

            g_string_prepend(path, index);
        } else if (i % 2 == 1) {
            g_string_prepend(path, node->items[i - 1].text);
            g_string_prepend_c(path, '.');
        }
        return true;
    }
    return false;
}

/* A message may quote a value, and a value may be a whole file that is not YAML. */
static char *shortened(const char *message)
{
    char *printable = text_printable(message);

    if (g_utf8_strlen(printable, -1) > MESSAGE_MAX_CHARS)
        memcpy(g_utf8_offset_to_pointer(printable, MESSAGE_MAX_CHARS - 3), "...", sizeof "...");
    return printable;
}

bool yaml_fail(const YamlFile *file, const YamlNode *node, GError **error, const char *format, ...)
{
    g_autoptr(GString) account = g_string_new(NULL);
    va_list arguments;

    find_path(&file->root, node, 0, account);
    if (account->str[0] == '.')
        g_string_erase(account, 0, 1);
    if (account->len > 0)
        g_string_append(account, ": ");
    va_start(arguments, format);
    g_string_append_vprintf(account, format, arguments);
    va_end(arguments);

    g_autofree char *message = shortened(account->str);
    if (!file->has_lines)
        return error_set(error, ERROR_INVALID, "%s: %s", file->name, message);
    return error_set(error, ERROR_INVALID, "%s:%u:%u: %s", file->name, node->line, node->column,
                     message);
}

bool yaml_locate(const YamlFile *file, const YamlNode *node, GError **error)
{
    if (!error)
        return false;

    g_autoptr(GError) bare = g_steal_pointer(error);
    return yaml_fail(file, node, error, "%s", bare->message);
}

bool yaml_expected(const YamlFile *file, const YamlNode *node, const char *expected, GError **error)
{
    static const char *const kinds[] = {
        [NODE_NULL] = "an empty value",
        [NODE_LIST] = "a list",
        [NODE_MAPPING] = "a mapping",
    };

    if (node->kind == NODE_SCALAR)
        return yaml_fail(file, node, error, "expected %s, not \"%s\"", expected, node->text);
    return yaml_fail(file, node, error, "expected %s, not %s", expected, kinds[node->kind]);
}
