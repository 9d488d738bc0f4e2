#include "codec/json_writer.h"

#include <math.h>
#include <string.h>

#define PLACES 4
#define MAX_PLAIN_FIGURE 1e11 /* with four places, within the 15 digits that Jansson is given */
#define MAX_DIGITS 24

static void begin(GString *out, const char *key)
{
    if (out->len > 0 && !strchr("{[", out->str[out->len - 1]))
        g_string_append_c(out, ',');
    if (!key)
        return;
    g_string_append_c(out, '"');
    g_string_append(out, key);
    g_string_append_c(out, '"');
    g_string_append_c(out, ':');
}

void json_write_open(GString *out, const char *key, char bracket)
{
    begin(out, key);
    g_string_append_c(out, bracket);
}

void json_write_value(GString *out, const char *key, json_t *value)
{
    g_autofree char *text = json_to_text(value, false);

    begin(out, key);
    g_string_append(out, g_strchomp(text));
    json_decref(value);
}

GString *json_write_reopen(json_t *object)
{
    GString *out = g_string_new(NULL);

    json_write_value(out, NULL, object);
    return g_string_truncate(out, out->len - 1);
}

static bool is_plain(const char *text)
{
    while (*text >= ' ' && *text <= '~' && *text != '"' && *text != '\\')
        text++;
    return !*text;
}

void json_write_text(GString *out, const char *key, const char *text)
{
    if (text && !is_plain(text)) {
        json_write_value(out, key, json_from_text(text));
        return;
    }
    begin(out, key);
    if (!text) {
        g_string_append(out, "null");
        return;
    }
    g_string_append_c(out, '"');
    g_string_append(out, text);
    g_string_append_c(out, '"');
}

void json_write_flag(GString *out, const char *key, bool flag)
{
    begin(out, key);
    g_string_append(out, flag ? "true" : "false");
}

/* With a point before the last `places` digits, if there are any. */
static void append_digits(GString *out, uint64_t number, int places)
{
    char digits[MAX_DIGITS];
    int at = MAX_DIGITS;

    for (int place = 0; number > 0 || place <= places; place++, number /= 10) {
        if (place == places && places > 0)
            digits[--at] = '.';
        digits[--at] = (char)('0' + number % 10);
    }
    g_string_append_len(out, digits + at, MAX_DIGITS - at);
}

void json_write_integer(GString *out, const char *key, int64_t number)
{
    begin(out, key);
    if (number < 0)
        g_string_append_c(out, '-');
    append_digits(out, number < 0 ? -(uint64_t)number : (uint64_t)number, 0);
}

void json_write_figure(GString *out, const char *key, double figure)
{
    if (!isfinite(figure) || figure < 0 || figure >= MAX_PLAIN_FIGURE) {
        json_write_value(out, key, json_from_figure(figure));
        return;
    }

    uint64_t scaled = (uint64_t)llround(figure * 1e4);
    int places = PLACES;

    for (; places > 1 && scaled % 10 == 0; places--)
        scaled /= 10;
    begin(out, key);
    append_digits(out, scaled, places);
}
