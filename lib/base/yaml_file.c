/*
 * Builds the tree from libyaml's events, because libyaml's loader takes several times the memory
 * and has no limits. Finished nodes stay on a stack until their parent closes, and are then packed
 * into one array. An alias shares its anchor's children, so it takes no memory here, but its
 * expanded size (its weight) counts against the limits.
 */
#include "base/yaml_file.h"

#include <stdio.h>
#include <string.h>
#include <yaml.h>

#include "base/error.h"
#include "base/file.h"
#include "base/text.h"
#include "base/units.h"

#define BLOCK_NODES 4096

typedef struct {
    YamlNode node;
    size_t weight; /* the number of values that it expands to */
} Anchor;

/* A list or mapping that is still being parsed. */
typedef struct {
    YamlNode node;
    guint first_child;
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
    size_t alias_budget;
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
    if (anchor->weight > builder->alias_budget)
        return yaml_fail(builder->file, &place, error,
                         "aliases expand past the limit of %d values and one for each byte",
                         YAML_MAX_ALIASED);
    builder->alias_budget -= anchor->weight;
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

static bool check_keys(const Builder *builder, const Open *open, GError **error)
{
    if (!check_key_count(builder, open, error))
        return false;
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

static YamlNode node_at(yaml_mark_t mark)
{
    return (YamlNode){.line = (uint32_t)mark.line + 1, .column = (uint32_t)mark.column + 1};
}

static bool take_event(Builder *builder, const yaml_event_t *event, GError **error)
{
    YamlNode node = node_at(event->start_mark);

    if (builder->weight > YAML_MAX_VALUES)
        return yaml_fail(builder->file, &node, error, "more values than the limit of %d",
                         YAML_MAX_VALUES);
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

/* For an encoding error, libyaml gives only an offset. */
static YamlNode node_at_offset(const GString *text, size_t offset)
{
    YamlNode node = {.line = 1, .column = 1};

    for (size_t i = 0; i < MIN(offset, text->len); i++) {
        node.line += text->str[i] == '\n';
        node.column = text->str[i] == '\n' ? 1 : node.column + 1;
    }
    return node;
}

/* A no-break space after a colon makes the line plain text; it fails there or at the next key. */
static bool find_no_break_space(const GString *text, YamlNode *place)
{
    const char *colon = strstr(text->str, ":\u00a0");

    if (!colon)
        return false;

    YamlNode found = node_at_offset(text, (size_t)(colon + 1 - text->str));
    uint32_t next_line = found.line + 1;

    for (const char *end = strchr(colon, '\n');
         end && strchr("#\r\n", end[1 + strspn(end + 1, " ")]); end = strchr(end + 1, '\n'))
        next_line++;
    if (place->line < found.line || place->line > next_line)
        return false;
    *place = found;
    return true;
}

static bool report_syntax(const YamlFile *file, const yaml_parser_t *parser, const GString *text,
                          GError **error)
{
    YamlNode place = node_at(parser->problem_mark);
    const char *problem = parser->problem ? parser->problem : "out of memory";

    if (parser->error == YAML_READER_ERROR) {
        place = node_at_offset(text, parser->problem_offset);
        return yaml_fail(file, &place, error, "%s; expected text in UTF-8", problem);
    }
    if (find_no_break_space(text, &place))
        return yaml_fail(file, &place, error, "found a no-break space; type an ordinary one");
    if (parser->error == YAML_SCANNER_ERROR && *parser->buffer.pointer == '\t')
        return yaml_fail(file, &place, error, "found a tab; YAML is indented with spaces");
    if (strstr(problem, "cannot start any token"))
        return yaml_fail(file, &place, error, "found \"%c\", which can start text only in quotes",
                         *parser->buffer.pointer);
    if (strstr(problem, "mapping values are not allowed"))
        return yaml_fail(file, &place, error,
                         "unexpected \":\"; check this line's indentation, and that the line above "
                         "is \"key: value\"");
    if (!parser->context || parser->context_mark.line == parser->problem_mark.line)
        return yaml_fail(file, &place, error, "%s", problem);
    return yaml_fail(file, &place, error, "%s, %s that starts on line %zu", problem,
                     parser->context, parser->context_mark.line + 1);
}

static bool take_events(Builder *builder, yaml_parser_t *parser, const GString *text,
                        GError **error)
{
    for (;;) {
        yaml_event_t event;

        if (!yaml_parser_parse(parser, &event))
            return report_syntax(builder->file, parser, text, error);

        bool last = event.type == YAML_STREAM_END_EVENT;
        bool ok = take_event(builder, &event, error);
        yaml_event_delete(&event);
        if (last || !ok)
            return ok;
    }
}

/* The code unit of a "\uXXXX" at `text`, or 0. */
static gunichar escaped_unit(const char *text)
{
    gunichar unit = 0;

    if (text[0] != '\\' || text[1] != 'u')
        return 0;
    for (int i = 2; i < 6; i++) {
        if (!g_ascii_isxdigit(text[i]))
            return 0;
        unit = unit << 4 | (gunichar)g_ascii_xdigit_value(text[i]);
    }
    return unit;
}

/*
 * JSON writes an emoji as a surrogate pair, which libyaml refuses. This rewrites each pair as one
 * YAML escape, and pads with blanks after the closing quote so that column numbers stay correct.
 */
static void join_surrogates(char *json)
{
    char *out = json;

    for (const char *in = json; *in;) {
        gunichar high = escaped_unit(in);
        gunichar low = high >> 10 == 0xd800 >> 10 ? escaped_unit(in + 6) : 0;

        if (low >> 10 == 0xdc00 >> 10) {
            out += snprintf(out, 12, "\\U%08X", 0x10000 + ((high & 0x3ff) << 10) + (low & 0x3ff));
            in += 12;
        } else if (in[0] == '\\' && in[1]) {
            *out++ = *in++;
            *out++ = *in++;
        } else if ((*out++ = *in++) == '"') {
            while (out < in)
                *out++ = ' ';
        }
    }
}

static bool looks_like_json(const char *text)
{
    static const char bom[] = "\xef\xbb\xbf";

    if (strncmp(text, bom, strlen(bom)) == 0)
        text += strlen(bom);
    return text[strspn(text, " \r\n")] == '{';
}

/* Fills `file->root`. May overwrite `text`. */
static bool parse_into(YamlFile *file, GString *text, GError **error)
{
    g_autoptr(GArray) stack = g_array_sized_new(FALSE, FALSE, sizeof(YamlNode), YAML_MAX_KEYS);
    g_autoptr(GHashTable) anchors = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    Builder builder = {
        .file = file,
        .stack = stack,
        .anchors = anchors,
        .alias_budget = YAML_MAX_ALIASED + text->len,
    };
    yaml_parser_t parser;

    if (looks_like_json(text->str) && strstr(text->str, "\\u"))
        join_surrogates(text->str);
    if (!yaml_parser_initialize(&parser))
        g_error("out of memory");
    yaml_parser_set_input_string(&parser, (const unsigned char *)text->str, text->len);

    bool ok = take_events(&builder, &parser, text, error);
    yaml_parser_delete(&parser);
    return ok;
}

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
    return parse_into(file, text, error) ? g_steal_pointer(&file) : NULL;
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
