#include "base/yaml_tree.h"

#include <string.h>

#include "base/error.h"
#include "base/text.h"

#define MESSAGE_MAX_CHARS 400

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

/* Searches for a node's path only on an error, so that nodes need not store theirs. */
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

/* Truncates a message, which may quote a value as long as a whole file that is not YAML. */
static char *shortened(const char *message)
{
    char *printable = text_printable(message);

    if (g_utf8_strlen(printable, -1) > MESSAGE_MAX_CHARS)
        memcpy(g_utf8_offset_to_pointer(printable, MESSAGE_MAX_CHARS - 3), "...", sizeof "...");
    return printable;
}

bool yaml_fail(const YamlFile *file, const YamlNode *node, GError **error, const char *format, ...)
{
    g_autoptr(GString) text = g_string_new(NULL);
    va_list arguments;

    find_path(&file->root, node, 0, text);
    if (text->str[0] == '.')
        g_string_erase(text, 0, 1);
    if (text->len > 0)
        g_string_append(text, ": ");
    va_start(arguments, format);
    g_string_append_vprintf(text, format, arguments);
    va_end(arguments);

    g_autofree char *message = shortened(text->str);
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
