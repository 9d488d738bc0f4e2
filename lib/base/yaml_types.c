/* The YAML types for scalars and lists of scalars. None converts by guessing. */
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "base/error.h"
#include "base/strings.h"
#include "base/text.h"
#include "base/units.h"
#include "base/yaml_table.h"

static bool read_string(const YamlFile *file, const YamlNode *node, const YamlField *field,
                        void *value, GError **error)
{
    if (node->kind != NODE_SCALAR || (field->required && !*node->text))
        return yaml_expected(file, node, "some text", error);
    replace_text(value, node->text);
    return true;
}

static void write_string(YamlWriter *writer, const YamlField *field G_GNUC_UNUSED,
                         const void *value)
{
    yaml_write_string(writer, *(char *const *)value);
}

static bool string_is_default(const YamlField *field G_GNUC_UNUSED, const void *value,
                              const void *defaults)
{
    return g_strcmp0(*(char *const *)value, *(char *const *)defaults) == 0;
}

const YamlType yaml_string = {read_string, write_string, string_is_default};

static bool read_path(const YamlFile *file, const YamlNode *node,
                      const YamlField *field G_GNUC_UNUSED, void *value, GError **error)
{
    char **path = value;

    if (node->kind != NODE_SCALAR || !*node->text)
        return yaml_expected(file, node, "a path", error);
    if (g_str_has_prefix(node->text, "~/"))
        return yaml_expected(file, node, "a path with the home directory written out", error);
    g_free(*path);
    *path = g_canonicalize_filename(node->text, file->directory);
    return true;
}

const YamlType yaml_path = {read_path, write_string, string_is_default};

static bool read_strings(const YamlFile *file, const YamlNode *node,
                         const YamlField *field G_GNUC_UNUSED, void *value, GError **error)
{
    GStrv *strings = value;
    size_t count = node->kind == NODE_LIST ? node->count : 1;

    g_strfreev(*strings);
    *strings = g_new0(char *, count + 1);
    for (size_t i = 0; i < count; i++) {
        const YamlNode *item = yaml_item(node, i);

        if (item->kind != NODE_SCALAR)
            return yaml_expected(file, item, item == node ? "a list" : "some text", error);
        (*strings)[i] = g_strdup(item->text);
    }
    return true;
}

void yaml_strings_write(YamlWriter *writer, const YamlField *field G_GNUC_UNUSED, const void *value)
{
    yaml_write_open(writer, NODE_LIST, true);
    for (char **string = *(const GStrv *)value; string && *string; string++)
        yaml_write_string(writer, *string);
    yaml_write_close(writer);
}

const YamlType yaml_strings = {.read = read_strings, .write = yaml_strings_write};

/* No message quotes the command, whose arguments may be secret. */
static bool read_command(const YamlFile *file, const YamlNode *node, const YamlField *field,
                         void *value, GError **error)
{
    if (!read_strings(file, node, field, value, error))
        return false;
    char **argv = *(char ***)value;
    if (!argv[0] || !*argv[0] || (!argv[1] && node->kind != NODE_LIST && strchr(argv[0], ' ')))
        return yaml_fail(file, node, error,
                         "expected a program and its arguments as a list, such as "
                         "[ssh, h1, systemctl, poweroff]; there is no shell to split them");
    if (strchr(argv[0], '/')) {
        g_autofree char *written = argv[0];
        argv[0] = g_canonicalize_filename(written, file->directory);
    }
    return true;
}

const YamlType yaml_command = {.read = read_command};

/* The index of `node` in `names`, ignoring case and accepting "_" for "-"; or -1. */
static int find_name(const YamlNode *node, const char *const *names)
{
    if (node->kind != NODE_SCALAR)
        return -1;

    g_autofree char *hyphenated = g_strdelimit(g_strdup(node->text), "_", '-');
    for (int i = 0; names[i]; i++)
        if (g_ascii_strcasecmp(names[i], node->text) == 0 ||
            g_ascii_strcasecmp(names[i], hyphenated) == 0)
            return i;
    return -1;
}

static bool read_bool(const YamlFile *file, const YamlNode *node,
                      const YamlField *field G_GNUC_UNUSED, void *value, GError **error)
{
    static const char *const names[] = {"false", "true", "no", "yes", "off", "on", NULL};
    int index = find_name(node, names);

    if (index < 0)
        return yaml_expected(file, node, "true or false", error);
    *(bool *)value = index % 2 == 1;
    return true;
}

static void write_bool(YamlWriter *writer, const YamlField *field G_GNUC_UNUSED, const void *value)
{
    yaml_write_literal(writer, *(const bool *)value ? "true" : "false");
}

const YamlType yaml_bool = {.read = read_bool, .write = write_bool};

static bool read_enum(const YamlFile *file, const YamlNode *node, const YamlField *field,
                      void *value, GError **error)
{
    int index = find_name(node, field->names);

    g_assert(field->size == sizeof(int));
    if (index >= 0) {
        *(int *)value = index;
        return true;
    }

    g_autofree char *names = g_strjoinv(", ", (char **)field->names);
    g_autofree char *expected = g_strconcat("one of ", names, NULL);
    const char *suggestion =
        node->kind == NODE_SCALAR
            ? text_nearest(node->text, field->names, g_strv_length((char **)field->names))
            : NULL;
    if (!suggestion)
        return yaml_expected(file, node, expected, error);
    return yaml_fail(file, node, error, "expected %s, not \"%s\"; did you mean \"%s\"?", expected,
                     node->text, suggestion);
}

static void write_enum(YamlWriter *writer, const YamlField *field, const void *value)
{
    yaml_write_string(writer, field->names[*(const int *)value]);
}

const YamlType yaml_enum = {.read = read_enum, .write = write_enum};

/* A kind of amount. Either the two `_whole` functions are set, or `parse_real` is. */
typedef struct {
    const char *what;
    bool (*parse_whole)(const char *text, int64_t *amount, GError **error);
    UnitText (*format_whole)(int64_t amount);
    bool (*parse_real)(const char *text, double *amount, GError **error);
} Amount;

static UnitText format_bound(const Amount *kind, double bound)
{
    return kind->format_whole ? kind->format_whole((int64_t)bound) : units_exact_number(bound);
}

static bool check_range(const YamlFile *file, const YamlNode *node, const YamlField *field,
                        const Amount *kind, double amount, GError **error)
{
    double max = field->max == 0 && field->size == sizeof(int) ? INT_MAX : field->max;

    if (field->positive && amount <= 0)
        return yaml_fail(file, node, error, "expected more than 0, not %s", node->text);
    if (amount < field->min)
        return yaml_fail(file, node, error, "expected at least %s, not %s",
                         format_bound(kind, field->min).text, node->text);
    if (max != 0 && amount > max)
        return yaml_fail(file, node, error, "expected at most %s, not %s",
                         format_bound(kind, max).text, node->text);
    return true;
}

static bool parse_amount(const YamlFile *file, const YamlNode *node, const YamlField *field,
                         const Amount *kind, int64_t *whole, double *real, GError **error)
{
    if (node->kind != NODE_SCALAR)
        return yaml_expected(file, node, kind->what, error);
    if (field->word && g_ascii_strcasecmp(node->text, field->word) == 0) {
        *whole = field->word_value;
        *real = (double)field->word_value;
        return true;
    }
    if (!(kind->parse_whole ? kind->parse_whole(node->text, whole, error)
                            : kind->parse_real(node->text, real, error)))
        return yaml_locate(file, node, error);
    return check_range(file, node, field, kind, kind->parse_whole ? (double)*whole : *real, error);
}

static bool parse_int(const char *text, int64_t *whole, GError **error)
{
    double number;

    if (!units_parse_number(text, &number, NULL) || number != floor(number) ||
        fabs(number) > 0x1p53)
        return error_set(error, ERROR_INVALID, "expected a whole number, not \"%s\"", text);
    if (text[0] == '0' && g_ascii_isdigit(text[1]) && number >= 8)
        return error_set(error, ERROR_INVALID,
                         "%s may be decimal or octal; write it without the leading zero", text);
    *whole = (int64_t)number;
    return true;
}

static UnitText format_int(int64_t whole)
{
    UnitText out;

    g_snprintf(out.text, sizeof out.text, "%" PRId64, whole);
    return out;
}

static const Amount *amount_of(const YamlType *type)
{
    static const struct {
        const YamlType *type;
        Amount amount;
    } amounts[] = {
        {&yaml_int, {"a whole number", parse_int, format_int, NULL}},
        {&yaml_size, {"a size", units_parse_size, units_exact_size, NULL}},
        {&yaml_rate, {"a rate", units_parse_rate, units_exact_rate, NULL}},
        {&yaml_duration, {"a duration", units_parse_duration, units_exact_duration, NULL}},
        {&yaml_number, {"a number", NULL, NULL, units_parse_number}},
        {&yaml_share, {"a share", NULL, NULL, units_parse_share}},
        {&yaml_ratio, {"a ratio", NULL, NULL, units_parse_ratio}},
    };

    for (size_t i = 0; i < G_N_ELEMENTS(amounts); i++)
        if (amounts[i].type == type)
            return &amounts[i].amount;
    g_assert_not_reached();
}

static bool read_amount(const YamlFile *file, const YamlNode *node, const YamlField *field,
                        void *value, GError **error)
{
    const Amount *kind = amount_of(field->type);
    int64_t whole = 0;
    double real = 0;

    if (!parse_amount(file, node, field, kind, &whole, &real, error))
        return false;
    if (kind->parse_real)
        *(double *)value = real;
    else if (field->size == sizeof(int))
        *(int *)value = (int)whole;
    else
        *(int64_t *)value = whole;
    return true;
}

static void write_whole(YamlWriter *writer, const YamlField *field, const void *value)
{
    int64_t whole = field->size == sizeof(int) ? *(const int *)value : *(const int64_t *)value;

    if (field->word && whole == field->word_value)
        yaml_write_string(writer, field->word);
    else if (field->type == &yaml_int)
        yaml_write_literal(writer, format_int(whole).text);
    else
        yaml_write_string(writer, amount_of(field->type)->format_whole(whole).text);
}

static void write_real(YamlWriter *writer, const YamlField *field, const void *value)
{
    double real = *(const double *)value;

    if (field->word && real == (double)field->word_value)
        yaml_write_string(writer, field->word);
    else
        yaml_write_number(writer, real);
}

const YamlType yaml_int = {.read = read_amount, .write = write_whole};
const YamlType yaml_size = {.read = read_amount, .write = write_whole};
const YamlType yaml_rate = {.read = read_amount, .write = write_whole};
const YamlType yaml_duration = {.read = read_amount, .write = write_whole};
const YamlType yaml_number = {.read = read_amount, .write = write_real};
const YamlType yaml_share = {.read = read_amount, .write = write_real};
const YamlType yaml_ratio = {.read = read_amount, .write = write_real};

static bool read_numbers(const YamlFile *file, const YamlNode *node, const YamlField *field,
                         void *value, GError **error)
{
    GArray **numbers = value;
    YamlField each = *field;

    if (node->kind != NODE_LIST)
        return yaml_expected(file, node, "a list of numbers", error);
    each.type = &yaml_number;
    each.size = sizeof(double);
    g_clear_pointer(numbers, g_array_unref);
    *numbers = g_array_set_size(g_array_new(FALSE, TRUE, sizeof(double)), node->count);
    for (uint32_t i = 0; i < node->count; i++)
        if (!read_amount(file, &node->items[i], &each, &g_array_index(*numbers, double, i), error))
            return false;
    return true;
}

void yaml_numbers_write(YamlWriter *writer, const YamlField *field G_GNUC_UNUSED, const void *value)
{
    const GArray *numbers = *(GArray *const *)value;

    yaml_write_open(writer, NODE_LIST, true);
    for (guint i = 0; numbers && i < numbers->len; i++)
        yaml_write_number(writer, g_array_index(numbers, double, i));
    yaml_write_close(writer);
}

const YamlType yaml_numbers = {.read = read_numbers, .write = yaml_numbers_write};
