/*
 * Builds the tree from libyaml's events, because libyaml's loader takes several times the memory
 * and has no limits. Finished nodes stay on a stack until their parent closes, and are then packed
 * into one array. An alias shares its anchor's children, so it takes no memory here, but its
 * expanded size (its weight) counts against a limit. Long text weighs as much as the
 * nodes that would fill its space.
 */
#include "base/yaml_file.h"

#include <string.h>

#include "base/error.h"
#include "base/file.h"
#include "base/text.h"
#include "base/units.h"
#include "base/yaml_input.h"

#define BLOCK_NODES 4096

typedef struct {
    YamlNode node;
    size_t weight; /* the number of values that it expands to */
} Anchor;

/* A list or mapping that is still being parsed. */
typedef struct {
    YamlNode node;
    guint first_child;
    guint plain_items;
    size_t weight_before;
    const char *anchor;
} Open;

typedef struct {
    YamlFile *file;
    GArray *stack; /* of YamlNode */
    GHashTable *anchors;
    Open open[YAML_MAX_DEPTH];
    int depth;
    size_t weight;
    size_t aliased; /* the weight of all aliases so far */
    size_t max_aliased;
    YamlNode *spare; /* the unused part of the newest block */
    size_t spare_count;
} Builder;

static const YamlNode *pack(Builder *builder, const YamlNode *nodes, size_t count)
{
    if (count == 0)
        return NULL;
    if (count > builder->spare_count) {
        builder->spare_count = MAX(count, BLOCK_NODES);
        builder->spare = g_new(YamlNode, builder->spare_count);
        g_ptr_array_add(builder->file->blocks, builder->spare);
    }

    YamlNode *packed = memcpy(builder->spare, nodes, count * sizeof *nodes);
    builder->spare += count;
    builder->spare_count -= count;
    return packed;
}

static void push(Builder *builder, YamlNode node, const char *anchor, size_t weight)
{
    g_array_append_val(builder->stack, node);
    if (builder->depth > 0 && node.count == 0)
        builder->open[builder->depth - 1].plain_items++;
    if (anchor)
        g_hash_table_insert(builder->anchors, g_strdup(anchor),
                            g_memdup2(&(Anchor){node, weight}, sizeof(Anchor)));
}

static bool check_tag(const Builder *builder, const YamlNode *node, const yaml_char_t *tag,
                      GError **error)
{
    if (!tag || g_str_has_prefix((const char *)tag, "tag:yaml.org,2002:"))
        return true;
    return yaml_fail(builder->file, node, error,
                     "unknown tag \"%s\"; put text that starts with \"!\" in quotes", tag);
}

static bool is_null(const char *text)
{
    return !*text || strcmp(text, "~") == 0 || g_ascii_strcasecmp(text, "null") == 0;
}

static bool add_scalar(Builder *builder, YamlNode node, const yaml_event_t *event, GError **error)
{
    const char *text = (const char *)event->data.scalar.value;
    size_t length = event->data.scalar.length;
    size_t weight = 1 + length / sizeof node;

    if (!check_tag(builder, &node, event->data.scalar.tag, error))
        return false;
    if (strlen(text) != length)
        return yaml_fail(builder->file, &node, error, "text may not contain a NUL character");
    node.kind = event->data.scalar.plain_implicit && is_null(text) ? NODE_NULL : NODE_SCALAR;
    node.text = g_string_chunk_insert_len(builder->file->texts, text, (gssize)length);
    builder->weight += weight;
    push(builder, node, (const char *)event->data.scalar.anchor, weight);
    return true;
}

/* An anchor is known only once its value is complete, so there can be no cycle. */
static bool add_alias(Builder *builder, YamlNode place, const yaml_char_t *name, GError **error)
{
    const Anchor *anchor = g_hash_table_lookup(builder->anchors, name);

    if (!anchor)
        return yaml_fail(builder->file, &place, error,
                         "no anchor &%s ends before this alias; put text that starts with \"*\" "
                         "in quotes",
                         name);
    builder->aliased += anchor->weight;
    if (builder->aliased > builder->max_aliased)
        return yaml_fail(builder->file, &place, error,
                         "aliases expand past the limit of %zu values for a file of this size",
                         builder->max_aliased);
    builder->weight += anchor->weight;

    YamlNode node = anchor->node;
    node.line = place.line;
    node.column = place.column;
    push(builder, node, NULL, 0);
    return true;
}

static bool open_node(Builder *builder, YamlNode node, const yaml_char_t *anchor,
                      const yaml_char_t *tag, GError **error)
{
    if (builder->depth == YAML_MAX_DEPTH)
        return yaml_fail(builder->file, &node, error, "nested deeper than the limit of %d levels",
                         YAML_MAX_DEPTH);
    builder->open[builder->depth++] = (Open){
        .node = node,
        .first_child = builder->stack->len,
        .weight_before = builder->weight++,
        .anchor = anchor ? g_string_chunk_insert(builder->file->texts, (const char *)anchor) : NULL,
    };
    return check_tag(builder, &node, tag, error);
}

static YamlNode *stack_at(const Builder *builder, guint index)
{
    return &g_array_index(builder->stack, YamlNode, index);
}

static const YamlNode *find_key(const Builder *builder, guint first, guint end, const char *key)
{
    for (guint i = first; i < end; i += 2)
        if (strcmp(stack_at(builder, i)->text, key) == 0)
            return stack_at(builder, i);
    return NULL;
}

static bool check_key_count(const Builder *builder, const Open *open, GError **error)
{
    return builder->stack->len - open->first_child <= 2 * YAML_MAX_KEYS ||
           yaml_fail(builder->file, &open->node, error, "more keys than the limit of %d",
                     YAML_MAX_KEYS);
}

/* Checks the innermost open list or mapping. */
static bool check_length(const Builder *builder, GError **error)
{
    if (builder->depth == 0)
        return true;

    const Open *open = &builder->open[builder->depth - 1];
    if (open->node.kind == NODE_MAPPING)
        return check_key_count(builder, open, error);
    return open->plain_items <= YAML_MAX_PLAIN_ITEMS ||
           yaml_fail(builder->file, &open->node, error,
                     "more plain values in one list than the limit of %d", YAML_MAX_PLAIN_ITEMS);
}

static bool check_keys(const Builder *builder, const Open *open, GError **error)
{
    for (guint i = open->first_child; i < builder->stack->len; i += 2) {
        const YamlNode *key = stack_at(builder, i);

        if (key->kind != NODE_SCALAR)
            return yaml_expected(builder->file, key, "a key", error);

        const YamlNode *duplicate = find_key(builder, open->first_child, i, key->text);
        if (duplicate)
            return yaml_fail(builder->file, key, error,
                             "duplicate key \"%s\", first given on line %u", key->text,
                             duplicate->line);
    }
    return true;
}

static bool merge_from(Builder *builder, const Open *open, const YamlNode *source, GError **error)
{
    if (source->kind != NODE_MAPPING)
        return yaml_expected(builder->file, source, "a mapping to merge with \"<<\"", error);
    for (uint32_t i = 0; i < source->count; i += 2)
        if (!find_key(builder, open->first_child, builder->stack->len, source->items[i].text))
            g_array_append_vals(builder->stack, &source->items[i], 2);
    return check_key_count(builder, open, error);
}

/* The mapping's own keys take precedence, then those of earlier sources. */
static bool resolve_merge(Builder *builder, const Open *open, GError **error)
{
    const YamlNode *key = find_key(builder, open->first_child, builder->stack->len, "<<");

    if (!key)
        return true;

    YamlNode sources = key[1];
    g_array_remove_range(builder->stack, (guint)(key - stack_at(builder, 0)), 2);
    if (sources.kind != NODE_LIST)
        return merge_from(builder, open, &sources, error);
    for (uint32_t i = 0; i < sources.count; i++)
        if (!merge_from(builder, open, &sources.items[i], error))
            return false;
    return true;
}

static bool close_node(Builder *builder, GError **error)
{
    Open *open = &builder->open[--builder->depth];

    if (open->node.kind == NODE_MAPPING &&
        !(check_keys(builder, open, error) && resolve_merge(builder, open, error)))
        return false;
    open->node.count = builder->stack->len - open->first_child;
    open->node.items = pack(builder, stack_at(builder, open->first_child), open->node.count);
    g_array_set_size(builder->stack, open->first_child);
    push(builder, open->node, open->anchor, builder->weight - open->weight_before);
    return true;
}

/* A stray "---" makes an empty document, which is ignored. */
static bool end_document(Builder *builder, GError **error)
{
    YamlNode root = *stack_at(builder, 0);

    g_array_set_size(builder->stack, 0);
    if (root.kind == NODE_NULL)
        return true;
    if (builder->file->root.kind != NODE_NULL)
        return yaml_fail(builder->file, &root, error,
                         "a second document starts here; remove the \"---\" above it");
    builder->file->root = root;
    return true;
}

static bool take_event(Builder *builder, const yaml_event_t *event, GError **error)
{
    YamlNode node = yaml_input_node_at(event->start_mark);

    switch (event->type) {
    case YAML_SCALAR_EVENT:
        return add_scalar(builder, node, event, error);
    case YAML_ALIAS_EVENT:
        return add_alias(builder, node, event->data.alias.anchor, error);
    case YAML_SEQUENCE_START_EVENT:
        node.kind = NODE_LIST;
        return open_node(builder, node, event->data.sequence_start.anchor,
                         event->data.sequence_start.tag, error);
    case YAML_MAPPING_START_EVENT:
        node.kind = NODE_MAPPING;
        return open_node(builder, node, event->data.mapping_start.anchor,
                         event->data.mapping_start.tag, error);
    case YAML_SEQUENCE_END_EVENT:
    case YAML_MAPPING_END_EVENT:
        return close_node(builder, error);
    case YAML_DOCUMENT_END_EVENT:
        return end_document(builder, error);
    default:
        return true;
    }
}

static bool take_events(Builder *builder, YamlInput *input, GError **error)
{
    for (;;) {
        yaml_event_t event;

        if (!yaml_input_next(input, &event, error))
            return false;

        bool last = event.type == YAML_STREAM_END_EVENT;
        bool ok = take_event(builder, &event, error) && check_length(builder, error);
        yaml_event_delete(&event);
        if (last || !ok)
            return ok;
    }
}

/* Fills `file->root`. */
static bool parse_into(YamlFile *file, FILE *stream, size_t bytes, GError **error)
{
    g_autoptr(GArray) stack = g_array_sized_new(FALSE, FALSE, sizeof(YamlNode), YAML_MAX_KEYS);
    g_autoptr(GHashTable) anchors = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    Builder builder = {
        .file = file,
        .stack = stack,
        .anchors = anchors,
        .max_aliased = MIN(YAML_FREE_ALIASED + bytes, YAML_MAX_ALIASED),
    };
    YamlInput input;

    yaml_input_init(&input, file, stream);

    bool ok = take_events(&builder, &input, error);
    yaml_input_clear(&input);
    return ok;
}

static YamlFile *file_from_stream(const char *name, bool has_lines, FILE *stream, size_t bytes,
                                  GError **error)
{
    g_autoptr(YamlFile) file = g_new0(YamlFile, 1);
    g_autofree char *directory = g_path_get_dirname(name);

    file->name = text_printable(name);
    file->directory = g_canonicalize_filename(directory, NULL);
    file->has_lines = has_lines;
    file->root = (YamlNode){.line = 1, .column = 1};
    file->texts = g_string_chunk_new(64 * KIB);
    file->blocks = g_ptr_array_new_with_free_func(g_free);
    return parse_into(file, stream, bytes, error) ? g_steal_pointer(&file) : NULL;
}

static YamlFile *file_from_text(const char *name, bool has_lines, const char *text, GError **error)
{
    size_t length = strlen(text);
    g_autoptr(FILE) stream = file_open_text(text, length);

    return file_from_stream(name, has_lines, stream, length, error);
}

void yaml_file_free(YamlFile *file)
{
    g_free(file->name);
    g_free(file->directory);
    g_string_chunk_free(file->texts);
    g_ptr_array_unref(file->blocks);
    g_free(file);
}

/*
 * Counts the punctuation that introduces a value, even in text and comments. That is some fifty
 * times faster than parsing, and the tree has at most two nodes for each mark.
 */
static uint16_t count_values(const char *block)
{
    uint16_t count = 0;

    for (int i = 0; i < FILE_BLOCK_BYTES; i++) {
        signed char c = (signed char)block[i];
        bool follows_list_dash = (block[i - 1] == '-') & (c <= ' ');

        count += (uint8_t)((c == ',') + (c == ':') + (c == '?') + (c == '[') + (c == '{') +
                           follows_list_dash);
    }
    return count;
}

YamlFile *yaml_file_load(const char *path, YamlLimits limits, GError **error)
{
    FileLimits file_limits = {limits.max_bytes, limits.max_values, "values", .count = count_values};
    int64_t bytes;
    g_autoptr(FILE) stream = file_open_within(path, &file_limits, &bytes, error);

    return stream ? file_from_stream(path, true, stream, (size_t)bytes, error) : NULL;
}

YamlFile *yaml_file_parse(const char *name, const char *text, GError **error)
{
    return file_from_text(name, true, text, error);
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

    g_autoptr(YamlFile) file = file_from_text(name, false, text->str, error);
    if (!file)
        return NULL;

    /* An empty value would be read as no assignment at all. */
    const YamlNode *value = &file->root;
    for (char **key = keys; *key; key++)
        value = yaml_get(value, *key);
    return value ? g_steal_pointer(&file) : refuse_assignment(name, assignment, error);
}
