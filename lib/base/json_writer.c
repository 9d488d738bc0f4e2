#include "base/json_writer.h"

#include "base/text.h"
#include "base/units.h"

#include <float.h>
#include <math.h>
#include <string.h>

#define PLACES 4
#define MAX_PLAIN_FIGURE 1e11 /* With four places, that is the 15 digits that a double holds. */
#define MAX_DIGITS 24
#define MARGIN 1e-9

/* As g_string_append_len(), which takes several times as long for a few bytes. */
static void append(GString *out, const char *bytes, size_t length)
{
    if (out->len + length >= out->allocated_len) {
        g_string_append_len(out, bytes, (gssize)length);
        return;
    }
    memcpy(out->str + out->len, bytes, length);
    out->len += length;
    out->str[out->len] = '\0';
}

bool json_append_comma(GString *out)
{
    if (out->len == 0 || out->str[out->len - 1] == '{' || out->str[out->len - 1] == '[')
        return false;
    g_string_append_c(out, ',');
    return true;
}

static void append_escaped(GString *out, const char *text)
{
    g_autofree char *valid = g_utf8_make_valid(text, -1);

    for (const char *p = valid; *p; p = g_utf8_next_char(p)) {
        gunichar c = g_utf8_get_char(p);
        bool illegal_in_yaml = c == 0xfeff || c == 0xfffe || c == 0xffff;

        if (c == '"' || c == '\\')
            g_string_append_c(out, '\\');
        if (text_is_control(c) || illegal_in_yaml)
            g_string_append_printf(out, "\\u%04x", c);
        else
            g_string_append_unichar(out, c);
    }
}

void json_append_string(GString *out, const char *text)
{
    const char *rest = text;

    if (!text) {
        g_string_append(out, "null");
        return;
    }
    while (*rest >= ' ' && *rest <= '~' && *rest != '"' && *rest != '\\')
        rest++;
    g_string_append_c(out, '"');
    append(out, text, (size_t)(rest - text));
    if (*rest)
        append_escaped(out, rest);
    g_string_append_c(out, '"');
}

/* Faster than printf. Puts a decimal point before the last `places` digits, if any. */
static void append_digits(GString *out, uint64_t number, int places)
{
    char digits[MAX_DIGITS];
    int at = MAX_DIGITS;

    for (int place = 0; number > 0 || place <= places; place++, number /= 10) {
        if (place == places && places > 0)
            digits[--at] = '.';
        digits[--at] = (char)('0' + number % 10);
    }
    append(out, digits + at, (size_t)(MAX_DIGITS - at));
}

/*
 * Appends the text of units_exact_number(), but much sooner: printf took half the time of writing a
 * snapshot. Returns false, and appends nothing, for a number that needs an exponent or that is too
 * close to call.
 */
static bool append_plain_number(GString *out, double number)
{
    static const double powers[] = {1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,  1e8,  1e9, 1e10,
                                    1e11, 1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18, 1e19, 1e20};
    double size = fabs(number);

    if (!(size > 1.1e-4 && size < 1e14))
        return false;

    int binary_exponent = 0;
    double mantissa = frexp(size, &binary_exponent);
    int whole_digits = (int)floor(log10(size)) + 1;

    for (int precision = 15; precision <= 17; precision++) {
        int places = precision - whole_digits;
        double scaled = size * powers[places];
        double rest = scaled - floor(scaled) + fma(size, powers[places], -scaled);
        int64_t digits = (int64_t)scaled + llround(rest);
        double error = fabs(rest - round(rest));
        double tolerance = ldexp(powers[places], binary_exponent - DBL_MANT_DIG - 1); /* ulp / 2 */

        /* Below a power of two the doubles are closer, and near a power of ten log10() may err. */
        if (error > 0 && (mantissa == 0.5 || scaled < powers[precision - 1] * (1 + MARGIN) ||
                          fabs(error - 0.5) < MARGIN || fabs(error - tolerance) < MARGIN))
            return false;
        if (error > tolerance)
            continue;
        for (; places > 0 && digits % 10 == 0; places--)
            digits /= 10;
        if (number < 0)
            g_string_append_c(out, '-');
        append_digits(out, (uint64_t)digits, places);
        return true;
    }
    return false;
}

void json_append_number(GString *out, double number)
{
    if (!append_plain_number(out, number))
        g_string_append(out, isfinite(number) ? units_exact_number(number).text : "null");
}

static void begin(GString *out, const char *key)
{
    json_append_comma(out);
    if (!key)
        return;
    json_append_string(out, key);
    g_string_append_c(out, ':');
}

void json_write_open(GString *out, const char *key, char bracket)
{
    begin(out, key);
    g_string_append_c(out, bracket);
}

void json_write_close(GString *out, char bracket)
{
    g_string_append_c(out, bracket);
}

void json_write_reopen(GString *out)
{
    g_string_truncate(out, out->len - 1);
}

void json_write_literal(GString *out, const char *key, const char *json)
{
    begin(out, key);
    append(out, json, strlen(json));
}

void json_write_text(GString *out, const char *key, const char *text)
{
    begin(out, key);
    json_append_string(out, text);
}

void json_write_flag(GString *out, const char *key, bool flag)
{
    json_write_literal(out, key, flag ? "true" : "false");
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
    begin(out, key);
    if (!isfinite(figure) || fabs(figure) >= MAX_PLAIN_FIGURE) {
        json_append_number(out, figure);
        return;
    }

    uint64_t scaled = (uint64_t)llround(fabs(figure) * 1e4);
    int places = PLACES;

    for (; places > 1 && scaled % 10 == 0; places--)
        scaled /= 10;
    if (figure < 0)
        g_string_append_c(out, '-');
    append_digits(out, scaled, places);
}
