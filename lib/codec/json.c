#include "codec/json.h"

#include "base/error.h"
#include "base/text.h"

#include <math.h>

static int append_piece(const char *piece, size_t size, void *text)
{
    g_string_append_len(text, piece, (gssize)size);
    return 0;
}

/* Jansson escapes only control characters below U+0020. The others occur only within strings. */
static char *escape_controls(const GString *raw)
{
    GString *text = g_string_sized_new(raw->len + 1);
    const char *start = raw->str;

    for (const char *at = start; *at; at = g_utf8_next_char(at)) {
        if ((guchar)*at <= '~' || !text_is_control(g_utf8_get_char(at)))
            continue;
        glong count = 0;
        g_autofree gunichar2 *units =
            g_utf8_to_utf16(at, g_utf8_next_char(at) - at, NULL, &count, NULL);

        g_string_append_len(text, start, at - start);
        for (glong i = 0; i < count; i++)
            g_string_append_printf(text, "\\u%04X", units[i]);
        start = g_utf8_next_char(at);
    }
    g_string_append(text, start);
    return g_string_free(g_string_append_c(text, '\n'), FALSE);
}

char *json_to_text(const json_t *value, bool indented)
{
    g_autoptr(GString) raw = g_string_new(NULL);

    json_dump_callback(value, append_piece, raw,
                       (indented ? JSON_INDENT(2) : JSON_COMPACT) | JSON_ENCODE_ANY |
                           JSON_REAL_PRECISION(15));
    return escape_controls(raw);
}

json_t *json_from_text(const char *text)
{
    json_t *value = text ? json_string(text) : json_null();
    g_autofree char *valid = value ? NULL : g_utf8_make_valid(text, -1);

    return value ? value : json_string(valid);
}

json_t *json_from_texts(char *const *texts, size_t count)
{
    json_t *list = json_array();

    for (size_t i = 0; i < count; i++)
        json_array_append_new(list, json_from_text(texts[i]));
    return list;
}

json_t *json_from_rounded(double figure)
{
    return isfinite(figure) ? json_real(round(figure * 1e4) / 1e4) : json_null();
}

json_t *json_from_time(int64_t wall_ms)
{
    g_autoptr(GDateTime) time = wall_ms ? g_date_time_new_from_unix_utc(wall_ms / 1000) : NULL;

    if (!time)
        return json_null();

    g_autofree char *seconds = g_date_time_format(time, "%Y-%m-%dT%H:%M:%S");
    return json_sprintf("%s.%03dZ", seconds, (int)(wall_ms % 1000));
}

const char *json_get_text(const json_t *object, const char *key)
{
    return json_string_value(json_object_get(object, key));
}

bool json_get_flag(const json_t *object, const char *key)
{
    return json_is_true(json_object_get(object, key));
}

int64_t json_get_integer(const json_t *object, const char *key)
{
    return json_integer_value(json_object_get(object, key));
}

double json_get_number(const json_t *object, const char *key)
{
    return json_number_value(json_object_get(object, key));
}

bool json_has_text(const json_t *object, const char *key, const char *text)
{
    return g_strcmp0(json_get_text(object, key), text) == 0;
}

bool json_check_choice(const json_t *object, const char *key, const char *const *choices,
                       GError **error)
{
    const char *text = json_get_text(object, key);

    if (!text || g_strv_contains(choices, text))
        return true;

    g_autofree char *listed = g_strjoinv(", ", (char **)choices);
    return error_set(error, ERROR_INVALID, "%s: expected one of %s", key, listed);
}

const char **json_get_texts(const json_t *object, const char *key)
{
    const json_t *list = json_object_get(object, key);
    const char **texts = g_new0(const char *, json_array_size(list) + 1);

    for (size_t i = 0; i < json_array_size(list); i++)
        texts[i] = json_string_value(json_array_get(list, i));
    return texts;
}

void json_set_text(json_t *object, const char *key, const char *text)
{
    if (text)
        json_object_set_new(object, key, json_from_text(text));
}

void json_set_texts(json_t *object, const char *key, GStrv texts)
{
    if (texts)
        json_object_set_new(object, key, json_from_texts(texts, g_strv_length(texts)));
}

void json_set_flag(json_t *object, const char *key, bool flag)
{
    if (flag)
        json_object_set_new(object, key, json_true());
}
