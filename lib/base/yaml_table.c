/* Reads and writes mappings and lists of mappings. Scalar types are in yaml_types.c. */
#include "base/yaml_table.h"

#include <string.h>

#include "base/text.h"

static void *create_item(const YamlTable *table)
{
    return table->create ? table->create() : g_malloc0(table->size);
}

static GDestroyNotify item_destroyer(const YamlTable *table)
{
    return table->destroy ? table->destroy : g_free;
}

static void *struct_to_fill(const YamlField *field, void *member)
{
    void **pointer = member;

    if (!field->indirect)
        return member;
    if (!*pointer)
        *pointer = create_item(field->table);
    return *pointer;
}

static const void *struct_in(const YamlField *field, const void *member)
{
    return member && field->indirect ? *(void *const *)member : member;
}

static const void *member_of(const void *value, const YamlField *field)
{
    return value ? (const char *)value + field->offset : NULL;
}

static bool has_key(const YamlTable *table, const char *key)
{
    for (const YamlField *field = table->fields; field->type; field++)
        if (field->key ? field->key[0] == key[0] && strcmp(field->key, key) == 0
                       : has_key(field->table, key))
            return true;
    return false;
}

void yaml_table_keys(const YamlTable *table, const char *prefix, GPtrArray *keys)
{
    for (const YamlField *field = table->fields; field->type; field++) {
        if (!field->key) {
            yaml_table_keys(field->table, prefix, keys);
            continue;
        }
        g_ptr_array_add(keys, g_strconcat(prefix, field->key, NULL));
        if (field->table) {
            g_autofree char *inner = g_strconcat(prefix, field->key, ".", NULL);

            yaml_table_keys(field->table, inner, keys);
        }
    }
}

/* The full name of a key that was written outside the mapping that it belongs in, or NULL. */
static const char *find_nested(const GPtrArray *keys, const char *typed)
{
    g_autofree char *suffix = g_strconcat(".", typed, NULL);

    for (guint i = 0; i < keys->len; i++)
        if (g_str_has_suffix(keys->pdata[i], suffix))
            return keys->pdata[i];
    return NULL;
}

static bool refuse_dotted_key(const YamlFile *file, const YamlNode *key, GError **error)
{
    g_autoptr(GString) nested = g_string_new(key->text);
    g_autofree char *closers = g_strnfill(g_string_replace(nested, ".", ": {", 0), '}');

    return yaml_fail(file, key, error, "unknown key \"%s\"; write it as %s: ...%s", key->text,
                     nested->str, closers);
}

static bool refuse_key(const YamlFile *file, const YamlNode *key, const YamlTable *table,
                       GError **error)
{
    g_autoptr(GPtrArray) all = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GPtrArray) own = g_ptr_array_new();

    if (strchr(key->text, ':'))
        return yaml_fail(file, key, error, "unknown key \"%s\"; put a space after the colon",
                         key->text);
    yaml_table_keys(table, "", all);
    if (g_ptr_array_find_with_equal_func(all, key->text, g_str_equal, NULL))
        return refuse_dotted_key(file, key, error);
    for (guint i = 0; i < all->len; i++)
        if (!strchr(all->pdata[i], '.'))
            g_ptr_array_add(own, all->pdata[i]);

    const char *suggestion = text_nearest(key->text, (const char *const *)own->pdata, own->len);
    if (!suggestion)
        suggestion = find_nested(all, key->text);
    if (suggestion)
        return yaml_fail(file, key, error, "unknown key \"%s\"; did you mean \"%s\"?", key->text,
                         suggestion);

    g_ptr_array_add(own, NULL);
    g_autofree char *known = g_strjoinv(", ", (char **)own->pdata);
    return yaml_fail(file, key, error, "unknown key \"%s\"; expected one of %s", key->text, known);
}

static bool read_fields(const YamlFile *file, const YamlNode *node, const YamlTable *table,
                        void *value, GError **error)
{
    for (const YamlField *field = table->fields; field->type; field++) {
        void *member = (char *)value + field->offset;

        if (!field->key) {
            if (!read_fields(file, node, field->table, struct_to_fill(field, member), error))
                return false;
            continue;
        }

        const YamlNode *given = yaml_get(node, field->key);
        if (!given && field->required)
            return yaml_fail(file, node, error, "\"%s\" is required", field->key);
        if (given && !field->type->read(file, given, field, member, error))
            return false;
    }
    return !table->check || table->check(file, node, value, error);
}

bool yaml_read(const YamlFile *file, const YamlNode *node, const YamlTable *table, void *value,
               GError **error)
{
    if (node->kind != NODE_MAPPING && node->kind != NODE_NULL)
        return yaml_expected(file, node, "a mapping of \"key: value\" pairs", error);
    for (uint32_t i = 0; i < node->count; i += 2) {
        const YamlNode *key = &node->items[i];
        bool holds_anchors =
            file->has_lines && node == &file->root && g_str_has_prefix(key->text, "x-");

        if (!holds_anchors && !has_key(table, key->text))
            return refuse_key(file, key, table, error);
    }
    return read_fields(file, node, table, value, error);
}

bool yaml_check_list(const YamlFile *file, const YamlNode *node, GError **error)
{
    return node->kind == NODE_LIST ||
           yaml_expected(file, node, "a list, each item starting with \"- \"", error);
}

bool yaml_check_unique(const YamlFile *file, const YamlNode *list, const char *key, GError **error)
{
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);

    for (uint32_t i = 0; list && i < list->count; i++) {
        const YamlNode *name = yaml_get(&list->items[i], key);
        const YamlNode *duplicate = name ? g_hash_table_lookup(seen, name->text) : NULL;

        if (duplicate)
            return yaml_fail(file, name, error, "duplicate %s \"%s\", first given on line %u", key,
                             name->text, duplicate->line);
        if (name)
            g_hash_table_insert(seen, (char *)name->text, (YamlNode *)name);
    }
    return true;
}

static bool is_default(const YamlField *field, const void *member, const void *defaults)
{
    if (!defaults || field->required)
        return false;
    if (field->type->is_default)
        return field->type->is_default(field, member, defaults);
    return field->size > 0 && memcmp(member, defaults, field->size) == 0;
}

static void write_mapping(YamlWriter *writer, const YamlField *field, const void *member,
                          const void *defaults)
{
    const void *inner = struct_in(field, member);

    if (!inner) {
        yaml_write_string(writer, NULL);
    } else if (defaults && !struct_in(field, defaults)) {
        void *fresh = create_item(field->table);

        yaml_write(writer, field->table, inner, fresh);
        item_destroyer(field->table)(fresh);
    } else {
        yaml_write(writer, field->table, inner, struct_in(field, defaults));
    }
}

static void write_fields(YamlWriter *writer, const YamlTable *table, const void *value,
                         const void *defaults)
{
    for (const YamlField *field = table->fields; field->type; field++) {
        const void *member = member_of(value, field);
        const void *default_value = member_of(defaults, field);

        if (!field->key) {
            write_fields(writer, field->table, struct_in(field, member),
                         struct_in(field, default_value));
        } else if (!is_default(field, member, default_value)) {
            yaml_write_key(writer, field->key);
            if (field->type == &yaml_struct)
                write_mapping(writer, field, member, default_value);
            else
                field->type->write(writer, field, member);
        }
    }
}

void yaml_write(YamlWriter *writer, const YamlTable *table, const void *value, const void *defaults)
{
    yaml_write_open(writer, NODE_MAPPING, false);
    write_fields(writer, table, value, defaults);
    yaml_write_close(writer);
}

static bool read_struct(const YamlFile *file, const YamlNode *node, const YamlField *field,
                        void *value, GError **error)
{
    return yaml_read(file, node, field->table, struct_to_fill(field, value), error);
}

static bool struct_is_default(const YamlField *field, const void *value, const void *defaults)
{
    const void *inner = struct_in(field, value);
    const void *default_value = struct_in(field, defaults);

    if (!inner || !default_value)
        return !inner;
    for (const YamlField *part = field->table->fields; part->type; part++)
        if (!is_default(part, member_of(inner, part), member_of(default_value, part)))
            return false;
    return true;
}

const YamlType yaml_struct = {.read = read_struct, .is_default = struct_is_default};

static bool read_list(const YamlFile *file, const YamlNode *node, const YamlField *field,
                      void *value, GError **error)
{
    GPtrArray **list = value;

    if (!yaml_check_list(file, node, error))
        return false;
    g_clear_pointer(list, g_ptr_array_unref);
    *list = g_ptr_array_new_full(node->count, item_destroyer(field->table));
    for (uint32_t i = 0; i < node->count; i++) {
        g_ptr_array_add(*list, create_item(field->table));
        if (!yaml_read(file, &node->items[i], field->table, (*list)->pdata[i], error))
            return false;
    }
    return true;
}

static void write_list(YamlWriter *writer, const YamlField *field, const void *value)
{
    const GPtrArray *list = *(GPtrArray *const *)value;
    void *defaults = create_item(field->table);

    yaml_write_open(writer, NODE_LIST, false);
    for (guint i = 0; list && i < list->len; i++)
        yaml_write(writer, field->table, list->pdata[i], defaults);
    yaml_write_close(writer);
    item_destroyer(field->table)(defaults);
}

static bool list_is_empty(const YamlField *field G_GNUC_UNUSED, const void *value,
                          const void *defaults G_GNUC_UNUSED)
{
    const GPtrArray *list = *(GPtrArray *const *)value;

    return !list || list->len == 0;
}

const YamlType yaml_list = {read_list, write_list, list_is_empty};

static bool read_array(const YamlFile *file, const YamlNode *node, const YamlField *field,
                       void *value, GError **error)
{
    GArray **array = value;
    size_t size = field->table->size;

    if (!yaml_check_list(file, node, error))
        return false;
    g_clear_pointer(array, g_array_unref);
    *array = g_array_new(FALSE, TRUE, (guint)size);
    if (field->table->destroy)
        g_array_set_clear_func(*array, field->table->destroy);
    for (uint32_t i = 0; i < node->count; i++) {
        g_array_set_size(*array, i + 1);
        if (!yaml_read(file, &node->items[i], field->table, (*array)->data + i * size, error))
            return false;
    }
    return true;
}

static void write_array(YamlWriter *writer, const YamlField *field, const void *value)
{
    const GArray *array = *(GArray *const *)value;
    g_autofree void *defaults = g_malloc0(field->table->size);

    yaml_write_open(writer, NODE_LIST, false);
    for (guint i = 0; array && i < array->len; i++)
        yaml_write(writer, field->table, array->data + i * field->table->size, defaults);
    yaml_write_close(writer);
}

static bool array_is_empty(const YamlField *field G_GNUC_UNUSED, const void *value,
                           const void *defaults G_GNUC_UNUSED)
{
    const GArray *array = *(GArray *const *)value;

    return !array || array->len == 0;
}

const YamlType yaml_array = {read_array, write_array, array_is_empty};
