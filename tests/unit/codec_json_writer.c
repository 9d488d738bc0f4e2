#include "codec/json_writer.h"
#include "tests/unit/suite.h"

#include <math.h>

START_TEST(it_writes_what_jansson_would)
{
    const char *const texts[] = {NULL, "", "h1", "a{", "\"q\\", "\x1b\x7f", "主机", "\xff"};
    const double figures[] = {0, 1, 0.5, 0.0001, 0.00004, 0.99996, 120.25, 1e15, -2.5, NAN};
    const int64_t integers[] = {0, 7, -10, INT64_MAX, INT64_MIN};
    g_autoptr(json_t) list = json_pack("[b]", true);
    g_autoptr(GString) out = json_write_reopen(json_pack("{s:i}", "a", 1));

    json_write_open(out, "b", '[');
    json_write_flag(out, NULL, true);
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++) {
        json_write_text(out, NULL, texts[i]);
        json_array_append_new(list, json_from_text(texts[i]));
    }
    for (size_t i = 0; i < G_N_ELEMENTS(figures); i++) {
        json_write_figure(out, NULL, figures[i]);
        json_array_append_new(list, json_from_figure(figures[i]));
    }
    for (size_t i = 0; i < G_N_ELEMENTS(integers); i++) {
        json_write_integer(out, NULL, integers[i]);
        json_array_append_new(list, json_integer(integers[i]));
    }
    g_string_append(out, "]}\n");

    g_autoptr(json_t) whole = json_pack("{s:i, s:O}", "a", 1, "b", list);
    g_autofree char *expected = json_to_text(whole, false);
    ck_assert_str_eq(out->str, expected);
}

SUITE(codec_json_writer, it_writes_what_jansson_would)
