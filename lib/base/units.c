#include "base/units.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "base/error.h"
#include "base/text.h"

/* A double holds every integer up to this, which is 8 PiB or 285,000 years. */
#define AMOUNT_MAX 0x1p53

/* A list ends with a NULL name. Formatting stops at the factor 1; later units are only parsed. */
typedef struct {
    const char *name;
    int64_t factor;
} Unit;

static const Unit sizes[] = {
    {"PiB", PIB},
    {"TiB", TIB},
    {"GiB", GIB},
    {"MiB", MIB},
    {"KiB", KIB},
    {"B", 1},
    {"PB", 1000000000000000},
    {"TB", 1000000000000},
    {"GB", 1000000000},
    {"MB", 1000000},
    {"kB", 1000},
    {"Ti", TIB},
    {"Gi", GIB},
    {"Mi", MIB},
    {"Ki", KIB},
    {"bytes", 1},
    {0},
};

static const Unit bit_rates[] = {
    {"Gbit/s", 125000000},
    {"Mbit/s", 125000},
    {"kbit/s", 125},
    {"Gbps", 125000000},
    {"Mbps", 125000},
    {"kbps", 125},
    {0},
};

static const Unit durations[] = {
    {"d", DAY_MS},
    {"h", HOUR_MS},
    {"m", MINUTE_MS},
    {"s", SECOND_MS},
    {"ms", 1},
    {"w", 7 * DAY_MS},
    {"week", 7 * DAY_MS},
    {"weeks", 7 * DAY_MS},
    {"day", DAY_MS},
    {"days", DAY_MS},
    {"hr", HOUR_MS},
    {"hour", HOUR_MS},
    {"hours", HOUR_MS},
    {"min", MINUTE_MS},
    {"mins", MINUTE_MS},
    {"minute", MINUTE_MS},
    {"minutes", MINUTE_MS},
    {"sec", SECOND_MS},
    {"secs", SECOND_MS},
    {"second", SECOND_MS},
    {"seconds", SECOND_MS},
    {0},
};

/* The factor of the unit in the first `length` bytes of `name`, ignoring case; 0 if unknown. */
static int64_t find_factor(const Unit *units, const char *name, size_t length)
{
    for (; units->name; units++)
        if (strlen(units->name) == length && g_ascii_strncasecmp(units->name, name, length) == 0)
            return units->factor;
    return 0;
}

static int64_t rate_factor(const char *name)
{
    size_t length = strlen(name);

    /* MBps and Mb/s are refused, because people use each for both bytes and bits. */
    if (g_str_has_suffix(name, "Bps") ||
        (g_str_has_suffix(name, "b/s") && !g_str_has_suffix(name, "ib/s")))
        return 0;
    if (find_factor(bit_rates, name, length))
        return find_factor(bit_rates, name, length);
    return g_str_has_suffix(name, "/s") ? find_factor(sizes, name, length - 2) : 0;
}

static const char *skip_spaces(const char *text)
{
    /* Text copied from a web page often has a no-break space before its unit. */
    while (text[0] == ' ' || (text[0] == '\xc2' && text[1] == '\xa0'))
        text = g_utf8_next_char(text);
    return text;
}

/* Reads a decimal number, never hexadecimal or "nan". Returns what follows it, or NULL. */
static const char *scan_number(const char *text, double *number)
{
    char *end;

    text = skip_spaces(text);
    *number = g_ascii_strtod(text, &end);

    size_t length = (size_t)(end - text);
    if (length == 0 || strspn(text, G_CSET_DIGITS "+-.eE") < length || !isfinite(*number))
        return NULL;
    return skip_spaces(end);
}

static bool refuse(GError **error, const char *expected, const char *text)
{
    g_autofree char *printable = text_printable(text);

    return error_set(error, ERROR_INVALID, "expected %s, not \"%s\"", expected, printable);
}

static bool store_amount(double amount, const char *text, int64_t *out, GError **error)
{
    if (amount < 0)
        return refuse(error, "zero or more", text);
    if (amount > AMOUNT_MAX)
        return refuse(error, "a smaller amount", text);
    *out = llround(amount);
    return true;
}

/* Zero needs no unit. */
static bool is_bare_zero(const char *text)
{
    return strcmp(text, "0") == 0;
}

bool units_parse_size(const char *text, int64_t *bytes, GError **error)
{
    double number;
    const char *unit = scan_number(text, &number);
    int64_t factor = unit ? find_factor(sizes, unit, strlen(unit)) : 0;

    if (!factor && !is_bare_zero(text))
        return refuse(error, "a size with a unit, such as 512MiB, 8GiB or 8 GB", text);
    return store_amount(number * (double)factor, text, bytes, error);
}

bool units_parse_rate(const char *text, int64_t *bytes_per_s, GError **error)
{
    double number;
    const char *unit = scan_number(text, &number);
    int64_t factor = unit ? rate_factor(unit) : 0;

    if (!factor && !is_bare_zero(text))
        return refuse(error, "a rate with a unit, such as 125MiB/s or 1Gbit/s", text);
    return store_amount(number * (double)factor, text, bytes_per_s, error);
}

bool units_parse_duration(const char *text, int64_t *ms, GError **error)
{
    const char *rest = text;
    double total = 0;

    do {
        double number;
        const char *unit = scan_number(rest, &number);
        size_t length = unit ? strspn(unit, G_CSET_a_2_z G_CSET_A_2_Z) : 0;
        int64_t factor = unit ? find_factor(durations, unit, length) : 0;

        if (!unit || number < 0 || (!factor && !is_bare_zero(text)))
            return refuse(error, "a duration with a unit, such as 10s, 5m or 1h30m", text);
        total += number * (double)factor;
        rest = skip_spaces(unit + length);
    } while (*rest);
    return store_amount(total, text, ms, error);
}

static bool scan_ratio(const char *text, double *ratio)
{
    const char *unit = scan_number(text, ratio);

    if (!unit || *ratio < 0)
        return false;
    if (strcmp(unit, "%") != 0)
        return *unit == '\0';

    /* Dividing two whole numbers rounds only once, so 57.9% gives exactly 0.579. */
    *ratio = round(*ratio * 1e10) / 1e12;
    return isfinite(*ratio);
}

bool units_parse_ratio(const char *text, double *ratio, GError **error)
{
    double value;

    if (!scan_ratio(text, &value))
        return refuse(error, "a ratio such as 1.5 or 150%", text);
    *ratio = value;
    return true;
}

bool units_parse_share(const char *text, double *share, GError **error)
{
    double value;

    if (!scan_ratio(text, &value) || value > 100 || (value > 1 && strchr(text, '%')))
        return refuse(error, "a share from 0 to 1, such as 0.8 or 80%", text);
    if (value > 1)
        return error_set(error, ERROR_INVALID,
                         "expected a share from 0 to 1, not %g; did you mean %g%% or %g?", value,
                         value, value / 100);
    *share = value;
    return true;
}

bool units_parse_number(const char *text, double *number, GError **error)
{
    double value;
    const char *rest = scan_number(text, &value);

    if (!rest || *rest)
        return refuse(error, "a number", text);
    *number = value;
    return true;
}

G_GNUC_PRINTF(1, 2) static UnitText unit_text(const char *format, ...)
{
    UnitText out;
    va_list arguments;

    va_start(arguments, format);
    g_vsnprintf(out.text, sizeof out.text, format, arguments);
    va_end(arguments);
    return out;
}

UnitText units_size(int64_t bytes)
{
    const Unit *unit = sizes;

    while (unit->factor > 1 && fabs((double)bytes) < (double)unit->factor)
        unit++;

    double amount = (double)bytes / (double)unit->factor;
    double tenths = round(amount * 10) / 10;
    return unit_text("%g %s", fabs(amount) < 100 ? tenths : round(amount), unit->name);
}

UnitText units_rate(int64_t bytes_per_s)
{
    return unit_text("%s/s", units_size(bytes_per_s).text);
}

UnitText units_duration(int64_t ms)
{
    const char *sign = ms < 0 ? "-" : "";
    const Unit *unit = durations;
    int64_t size = ms < 0 ? -MAX(ms, -INT64_MAX) : ms;

    if (size == 0)
        return unit_text("0s");
    while (size < unit->factor)
        unit++;

    int64_t whole = size / unit->factor;
    int64_t part = unit->factor > SECOND_MS ? size % unit->factor / unit[1].factor : 0;
    if (part == 0)
        return unit_text("%s%" PRId64 "%s", sign, whole, unit->name);
    return unit_text("%s%" PRId64 "%s %" PRId64 "%s", sign, whole, unit->name, part, unit[1].name);
}

UnitText units_share(double share)
{
    return unit_text("%.0f%%", share * 100);
}

static UnitText in_largest_whole_unit(const Unit *units, int64_t amount)
{
    while (amount % units->factor != 0)
        units++;
    return unit_text("%" PRId64 "%s", amount / units->factor, units->name);
}

UnitText units_exact_size(int64_t bytes)
{
    return bytes ? in_largest_whole_unit(sizes, bytes) : unit_text("0B");
}

UnitText units_exact_rate(int64_t bytes_per_s)
{
    return unit_text("%s/s", units_exact_size(bytes_per_s).text);
}

UnitText units_exact_duration(int64_t ms)
{
    return ms ? in_largest_whole_unit(durations, ms) : unit_text("0s");
}

UnitText units_exact_number(double number)
{
    static const char *const formats[] = {"%.15g", "%.16g", "%.17g"};
    UnitText out;

    for (size_t i = 0; i < G_N_ELEMENTS(formats); i++) {
        g_ascii_formatd(out.text, sizeof out.text, formats[i], number);
        if (g_ascii_strtod(out.text, NULL) == number)
            break;
    }
    return out;
}
