/* Tests of parsing and formatting sizes, rates, durations and shares. */
#include "base/error.h"
#include "base/units.h"
#include "tests/unit/suite.h"

typedef bool (*Parser)(const char *text, int64_t *amount, GError **error);

static int64_t parsed(Parser parse, const char *text)
{
    g_autoptr(GError) error = NULL;
    int64_t amount = -1;

    ck_assert_msg(parse(text, &amount, &error), "refused %s", text);
    return amount;
}

static void assert_all_refused(Parser parse, const char *texts)
{
    g_auto(GStrv) each = g_strsplit(texts, "|", -1);

    for (char **text = each; *text; text++) {
        g_autoptr(GError) error = NULL;
        int64_t amount;

        ck_assert_msg(!parse(*text, &amount, &error), "accepted \"%s\"", *text);
        ck_assert(g_error_matches(error, PLACER_ERROR, ERROR_INVALID));
        assert_contains(error->message, "expected");
    }
}

START_TEST(sizes_are_binary_or_decimal_as_written)
{
    ck_assert_int_eq(parsed(units_parse_size, "8GiB"), 8589934592);
    ck_assert_int_eq(parsed(units_parse_size, "8gib"), 8589934592);
    ck_assert_int_eq(parsed(units_parse_size, "8Gi"), 8589934592);
    ck_assert_int_eq(parsed(units_parse_size, "8 GB"), 8000000000);
    ck_assert_int_eq(parsed(units_parse_size, "8\u00a0GB"), 8000000000);
    ck_assert_int_eq(parsed(units_parse_size, "1.5KiB"), 1536);
    ck_assert_int_eq(parsed(units_parse_size, "0"), 0);
    assert_all_refused(units_parse_size, "|8|8G|GiB|-1GiB|0x8GiB|1,5GiB|nanGiB|8GiB x|99999PiB");
}
END_TEST

START_TEST(rates_distinguish_bits_from_bytes)
{
    ck_assert_int_eq(parsed(units_parse_rate, "62.5MiB/s"), 65536000);
    ck_assert_int_eq(parsed(units_parse_rate, "1Gbit/s"), 125000000);
    ck_assert_int_eq(parsed(units_parse_rate, "100 Mbps"), 12500000);
    ck_assert_int_eq(parsed(units_parse_rate, "100 MB/s"), 100000000);
    assert_all_refused(units_parse_rate, "125|125MiB|1Gb/s|100MBps|/s|1/s");
}
END_TEST

START_TEST(durations_add_up)
{
    ck_assert_int_eq(parsed(units_parse_duration, "1h30m"), 5400000);
    ck_assert_int_eq(parsed(units_parse_duration, "2m 5s"), 125000);
    ck_assert_int_eq(parsed(units_parse_duration, "5 minutes"), 300000);
    ck_assert_int_eq(parsed(units_parse_duration, "0.5s"), 500);
    ck_assert_int_eq(parsed(units_parse_duration, "250ms"), 250);
    assert_all_refused(units_parse_duration, "|10|1h30|-5s|1h-5m|5x|s|1e99d");
}
END_TEST

START_TEST(a_percentage_is_exactly_its_decimal)
{
    for (int tenths = 0; tenths <= 1000; tenths++) {
        g_autofree char *percent = g_strdup_printf("%d.%d%%", tenths / 10, tenths % 10);
        g_autofree char *decimal = g_strdup_printf("%d.%03d", tenths / 1000, tenths % 1000);
        double share;

        ck_assert(units_parse_share(percent, &share, NULL));
        ck_assert_msg(share == g_ascii_strtod(decimal, NULL), "%s is %.17g", percent, share);
    }
}
END_TEST

START_TEST(a_share_is_never_guessed)
{
    g_autoptr(GError) error = NULL;
    double share;

    ck_assert(!units_parse_share("80", &share, &error));
    assert_contains(error->message, "did you mean 80% or 0.8?");
    ck_assert(!units_parse_share("0.8x", &share, NULL));
    ck_assert(!units_parse_share("0,8", &share, NULL));
    ck_assert(!units_parse_share("nan", &share, NULL));
    ck_assert(!units_parse_share("120%", &share, NULL));
    ck_assert(!units_parse_share("-0.1", &share, NULL));
}
END_TEST

START_TEST(amounts_are_rounded_for_people)
{
    ck_assert_str_eq(units_size(0).text, "0 B");
    ck_assert_str_eq(units_size(1536 * MIB).text, "1.5 GiB");
    ck_assert_str_eq(units_size(-2 * GIB).text, "-2 GiB");
    ck_assert_str_eq(units_rate(125 * MIB + 9).text, "125 MiB/s");
    ck_assert_str_eq(units_duration(125400).text, "2m 5s");
    ck_assert_str_eq(units_duration(HOUR_MS + 900).text, "1h");
    ck_assert_str_eq(units_duration(250).text, "250ms");
    ck_assert_str_eq(units_share(0.834).text, "83%");
}
END_TEST

START_TEST(exact_forms_are_short_and_read_back)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);

    ck_assert_str_eq(units_exact_size(1536 * MIB).text, "1536MiB");
    ck_assert_str_eq(units_exact_duration(90000).text, "90s");
    ck_assert_str_eq(units_exact_number(0.1).text, "0.1");
    ck_assert_str_eq(units_exact_number(0.1 + 0.2).text, "0.30000000000000004");
    for (int i = 0; i < 2000; i++) {
        int64_t whole = (int64_t)g_rand_int(random) << g_rand_int_range(random, 0, 21);
        double real = g_rand_double(random) / (g_rand_int(random) + 1.0);
        double back;

        ck_assert_int_eq(parsed(units_parse_size, units_exact_size(whole).text), whole);
        ck_assert_int_eq(parsed(units_parse_rate, units_exact_rate(whole).text), whole);
        ck_assert_int_eq(parsed(units_parse_duration, units_exact_duration(whole).text), whole);
        ck_assert(units_parse_number(units_exact_number(real).text, &back, NULL) && back == real);
    }
}
END_TEST

SUITE(base_units, sizes_are_binary_or_decimal_as_written, rates_distinguish_bits_from_bytes,
      durations_add_up, a_percentage_is_exactly_its_decimal, a_share_is_never_guessed,
      amounts_are_rounded_for_people, exact_forms_are_short_and_read_back)
