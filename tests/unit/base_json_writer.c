/* The streaming JSON writer, checked against Jansson. */
#include "base/json_writer.h"
#include "codec/json.h"
#include "tests/unit/suite.h"

#include <math.h>

START_TEST(its_output_parses_to_the_values_that_jansson_would_write)
{
    const char *const texts[] = {
        NULL, "", "h1", "a{", "\"q\\", "\x1b\x7f", "主机", "a\xff", "\n\xef\xbb\xbf"};
    const double figures[] = {0, 1, 0.5, 0.0001, 0.00004, 0.99996, 120.25, 1e15, -2.5, NAN};
    const int64_t integers[] = {0, 7, -10, INT64_MAX, INT64_MIN};
    g_autoptr(json_t) list = json_pack("[b]", true);
    g_autoptr(GString) out = g_string_new("{\"a\":1}");

    json_write_reopen(out);
    json_write_open(out, "b\"", '[');
    json_write_flag(out, NULL, true);
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++) {
        json_write_text(out, NULL, texts[i]);
        json_array_append_new(list, json_from_text(texts[i]));
    }
    for (size_t i = 0; i < G_N_ELEMENTS(figures); i++) {
        json_write_figure(out, NULL, figures[i]);
        json_array_append_new(list, json_from_rounded(figures[i]));
    }
    for (size_t i = 0; i < G_N_ELEMENTS(integers); i++) {
        json_write_integer(out, NULL, integers[i]);
        json_array_append_new(list, json_integer(integers[i]));
    }
    json_write_close(out, ']');
    json_write_close(out, '}');

    g_autoptr(json_t) expected = json_pack("{s:i, s:O}", "a", 1, "b\"", list);
    g_autoptr(json_t) parsed = json_loads(out->str, 0, NULL);
    ck_assert_msg(json_equal(parsed, expected), "it wrote %s", out->str);
    assert_contains(out->str, "\"\\u001b\\u007f\",\"主机\"");
}

static void assert_as_printf(double number)
{
    g_autoptr(GString) out = g_string_new(NULL);
    char text[G_ASCII_DTOSTR_BUF_SIZE];

    for (int digits = 15; digits <= 17; digits++) {
        g_snprintf(text, sizeof text, "%.*g", digits, number);
        if (g_ascii_strtod(text, NULL) == number)
            break;
    }
    json_append_number(out, number);
    if (!g_str_equal(out->str, text))
        ck_abort_msg("%a is written as %s, not %s", number, out->str, text);
}

START_TEST(a_number_has_the_fewest_of_15_to_17_digits_that_read_back)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);

    assert_as_printf(0);
    assert_as_printf(-0.0);
    for (int power = -70; power <= 70; power++) {
        const double edges[] = {ldexp(1, power), pow(10, power / 3.0)};

        for (size_t i = 0; i < G_N_ELEMENTS(edges); i++) {
            assert_as_printf(edges[i]);
            assert_as_printf(nextafter(edges[i], 0));
            assert_as_printf(nextafter(edges[i], INFINITY));
        }
    }
    for (int i = 0; i < 20000; i++) {
        double number = g_rand_double_range(random, -1, 1) * pow(10, i % 30 - 12);

        assert_as_printf(number);
        assert_as_printf(round(number * 1e5) / 1e5);
        assert_as_printf((float)number);
    }
}

SUITE(base_json_writer, its_output_parses_to_the_values_that_jansson_would_write,
      a_number_has_the_fewest_of_15_to_17_digits_that_read_back)
