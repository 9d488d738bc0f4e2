#include "base/yaml_input.h"

#include <errno.h>
#include <string.h>

#include "base/units.h"

/* libyaml holds a whole scalar in memory, several times over. */
#define MAX_TEXT_BYTES (4 * MIB)

/* Every document has "!" and "!!". */
#define DEFAULT_TAG_HANDLES 2

#define SURROGATE_PAIR_BYTES 12
#define COLON_AND_NO_BREAK_SPACE 0x3ac2a0

YamlNode yaml_input_node_at(yaml_mark_t mark)
{
    return (YamlNode){.line = (uint32_t)mark.line + 1, .column = (uint32_t)mark.column + 1};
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

/* The character that a surrogate pair at `text` stands for, or 0. */
static gunichar escaped_pair(const char *text)
{
    gunichar high = escaped_unit(text);
    gunichar low = high >> 10 == 0xd800 >> 10 ? escaped_unit(text + 6) : 0;

    return low >> 10 == 0xdc00 >> 10 ? 0x10000 + ((high & 0x3ff) << 10) + (low & 0x3ff) : 0;
}

/*
 * JSON writes an emoji as a surrogate pair, which libyaml refuses. This rewrites each pair as one
 * YAML escape, and pads with blanks after the closing quote so that column numbers stay correct.
 * Updates `*length`, and returns how many bytes at the end it left for the next block.
 */
static size_t join_surrogates(char *block, size_t *length, bool is_last)
{
    const char *in = block;
    const char *end = block + *length;
    char *out = block;

    while (in < end) {
        bool pair_fits = end - in >= SURROGATE_PAIR_BYTES;
        gunichar joined = pair_fits ? escaped_pair(in) : 0;

        if (*in == '\\' && !pair_fits && !is_last)
            break;
        if (joined) {
            out += snprintf(out, SURROGATE_PAIR_BYTES, "\\U%08X", joined);
            in += SURROGATE_PAIR_BYTES;
        } else if (*in == '\\' && in + 1 < end) {
            *out++ = *in++;
            *out++ = *in++;
        } else if ((*out++ = *in++) == '"') {
            while (out < in)
                *out++ = ' ';
        }
    }
    *length = (size_t)(out - block);
    return (size_t)(end - in);
}

/* No file needs a %TAG, and libyaml takes quadratic time over them. */
static bool check_directives(const YamlInput *input, yaml_mark_t mark, GError **error)
{
    const yaml_parser_t *parser = &input->parser;

    if (parser->tag_directives.top - parser->tag_directives.start <= DEFAULT_TAG_HANDLES)
        return true;

    YamlNode place = yaml_input_node_at(mark);
    return yaml_fail(input->file, &place, error, "%%TAG directives are not allowed");
}

/* libyaml's read handler. */
static int read_block(void *data, unsigned char *block, size_t size, size_t *length)
{
    YamlInput *input = data;
    YamlNode place = yaml_input_node_at(input->parser.mark);
    size_t left = 0;

    if (!check_directives(input, input->parser.mark, &input->refusal))
        return false;
    if (input->bytes_since_event > MAX_TEXT_BYTES + size)
        return yaml_fail(input->file, &place, &input->refusal,
                         "a value or comment is longer than the limit of %s",
                         units_size(MAX_TEXT_BYTES).text);
    *length = fread(block, 1, size, input->stream);
    input->bytes_since_event += *length;
    if (input->is_json && memchr(block, '\\', *length))
        left = join_surrogates((char *)block, length, *length < size);
    if (ferror(input->stream) || (left > 0 && fseeko(input->stream, -(off_t)left, SEEK_CUR) != 0))
        return yaml_fail(input->file, &place, &input->refusal, "%s", g_strerror(errno));
    return true;
}

static bool looks_like_json(FILE *stream)
{
    static const char blanks_and_byte_order_mark[] = " \r\n\xef\xbb\xbf";
    int c = getc(stream);

    for (int64_t i = 0; i < MAX_TEXT_BYTES && c > 0 && strchr(blanks_and_byte_order_mark, c); i++)
        c = getc(stream);
    fseeko(stream, 0, SEEK_SET);
    return c == '{';
}

void yaml_input_init(YamlInput *input, const YamlFile *file, FILE *stream)
{
    *input = (YamlInput){.file = file, .stream = stream, .is_json = looks_like_json(stream)};
    if (!yaml_parser_initialize(&input->parser))
        g_error("out of memory");
    yaml_parser_set_input(&input->parser, read_block, input);
}

void yaml_input_clear(YamlInput *input)
{
    yaml_parser_delete(&input->parser);
}

static void advance(YamlNode *place, int c)
{
    place->line += c == '\n';
    place->column = c == '\n' ? 1 : place->column + 1;
}

/* For an encoding error, libyaml gives only an offset. */
static YamlNode node_at_offset(FILE *stream, size_t offset)
{
    YamlNode place = {.line = 1, .column = 1};

    fseeko(stream, 0, SEEK_SET);
    for (int c; offset > 0 && (c = getc_unlocked(stream)) != EOF; offset--)
        advance(&place, c);
    return place;
}

/*
 * A no-break space after a colon makes the line plain text, which fails there or at the next key.
 * This looks for one in those two lines, and moves `place` to it.
 */
static bool find_no_break_space(FILE *stream, YamlNode *place)
{
    YamlNode at = {.line = 1, .column = 1};
    YamlNode found = {0};
    uint32_t last_bytes = 0;
    bool in_indentation = true;

    fseeko(stream, 0, SEEK_SET);
    for (int c; at.line <= place->line && (c = getc_unlocked(stream)) != EOF; advance(&at, c)) {
        if (in_indentation && at.line < place->line && !strchr(" #\r\n", c))
            found.line = 0;
        in_indentation = c == '\n' || (in_indentation && c == ' ');
        last_bytes = (last_bytes << 8 | (uint32_t)c) & 0xffffff;
        if (last_bytes == COLON_AND_NO_BREAK_SPACE && found.line == 0)
            found = (YamlNode){.line = at.line, .column = at.column - 1};
        if (at.line == place->line && at.column > place->column + MAX_TEXT_BYTES)
            break;
    }
    if (found.line > 0)
        *place = found;
    return found.line > 0;
}

static bool report_syntax(const YamlInput *input, GError **error)
{
    const YamlFile *file = input->file;
    const yaml_parser_t *parser = &input->parser;
    YamlNode place = yaml_input_node_at(parser->problem_mark);
    const char *problem = parser->problem ? parser->problem : "out of memory";

    if (parser->error == YAML_READER_ERROR) {
        place = node_at_offset(input->stream, parser->problem_offset);
        return yaml_fail(file, &place, error, "%s; expected text in UTF-8", problem);
    }
    if (find_no_break_space(input->stream, &place))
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

bool yaml_input_next(YamlInput *input, yaml_event_t *event, GError **error)
{
    input->bytes_since_event = 0;
    if (!yaml_parser_parse(&input->parser, event)) {
        if (!input->refusal)
            return report_syntax(input, error);
        g_propagate_error(error, g_steal_pointer(&input->refusal));
        return false;
    }
    if (check_directives(input, event->start_mark, error))
        return true;
    yaml_event_delete(event);
    return false;
}
