/* Tests of the limits on files, and on what messages quote of them. */
#include <glib/gstdio.h>
#include <unistd.h>

#include "base/error.h"
#include "base/file.h"
#include "base/message.h"
#include "base/units.h"
#include "base/yaml_file.h"
#include "sim/csv.h"
#include "tests/unit/suite.h"

/* `head`, then `part` that many times, then `tail`. */
static char *repeated(const char *head, const char *part, int64_t count, const char *tail)
{
    GString *text = g_string_new(head);

    while (count-- > 0)
        g_string_append(text, part);
    return g_string_free(g_string_append(text, tail), FALSE);
}

static char *temporary_file(const char *text)
{
    char *path = NULL;

    close(g_file_open_tmp(NULL, &path, NULL));
    ck_assert(g_file_set_contents(path, text, -1, NULL));
    return path;
}

/* Returns the error, or "accepted". */
static char *load(const char *path, YamlLimits limits)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(YamlFile) file = yaml_file_load(path, limits, &error);

    return g_strdup(file ? "accepted" : error->message);
}

static void assert_loads_as(const char *text, YamlLimits limits, const char *outcome)
{
    g_autofree char *path = temporary_file(text);
    g_autofree char *message = load(path, limits);

    g_unlink(path);
    assert_contains(message, outcome);
}

#define ROOMY ((YamlLimits){GIB, INT_MAX})

/* Each ends in a syntax error, which must not be reached. */
START_TEST(too_many_values_are_refused_before_parsing)
{
    static const char *const shapes[][3] = {
        {"[", "1,", "}"},    {"", "- a\n", "}"}, {"", "-\r", "}"},
        {"", "a: b\n", "}"}, {"", "? a\n", "}"}, {"", "[", "}"},
    };

    for (size_t i = 0; i < G_N_ELEMENTS(shapes); i++) {
        g_autofree char *text = repeated(shapes[i][0], shapes[i][1], 50001, shapes[i][2]);

        assert_loads_as(text, (YamlLimits){MIB, 50000}, "more values than the limit of 50000");
    }

    /* The dashes of names and numbers do not count, even where a block ends. */
    g_autofree char *fits = repeated("", "- a-1\n- -1\n", 25000, "");
    assert_loads_as(fits, (YamlLimits){MIB, 50000}, "accepted");
    assert_loads_as(fits, (YamlLimits){MIB, 49999}, "more values");
}
END_TEST

START_TEST(parsing_stops_where_a_limit_is_passed)
{
    g_autofree char *list = repeated("[", "{},", YAML_MAX_PLAIN_ITEMS + 1, "}");
    g_autofree char *keys = repeated("{", "a: 1,", 300, "]");
    g_autofree char *text = repeated("a: \"", "0123456789abcdef", 5 * MIB / 16, "");
    g_autofree char *tags = g_strdup("");

    for (int i = 0; i < 2000; i++) {
        g_autofree char *before = tags;

        tags = g_strdup_printf("%%TAG !t%d! tag:example.org,2000:\n%s", i, before);
    }
    assert_loads_as(list, ROOMY, ":1:1: more plain values in one list than the limit of 1000000");
    assert_loads_as(keys, ROOMY, ":1:1: more keys than the limit of 256");
    assert_loads_as(text, ROOMY, "a value or comment is longer than the limit of 4 MiB");
    assert_loads_as(tags, ROOMY, "%TAG directives are not allowed");
    assert_loads_as("%TAG !t! tag:yaml.org,2002:\n---\na: 1", ROOMY, "%TAG directives");
    assert_loads_as("%YAML 1.1\n---\na: !!str 1", ROOMY, "accepted");
}
END_TEST

START_TEST(a_pipe_and_a_device_are_read_within_the_limits)
{
    int ends[2];

    ck_assert_int_eq(pipe(ends), 0);
    ck_assert_int_eq(write(ends[1],
                           "a: 1\nb:\xc2\xa0"
                           "2\nc: 3",
                           15),
                     15);
    close(ends[1]);

    g_autofree char *path = g_strdup_printf("/dev/fd/%d", ends[0]);
    g_autofree char *piped = load(path, ROOMY);
    g_autofree char *endless = load("/dev/zero", (YamlLimits){MIB, 1});

    assert_contains(piped, ":2:3: found a no-break space");
    ck_assert_str_eq(endless, "/dev/zero: larger than the limit of 1 MiB");
}
END_TEST

START_TEST(json_escapes_may_cross_the_end_of_a_block)
{
    g_autofree char *expected = repeated("", "😀\\u", 4000, "");

    for (int shift = 0; shift < 15; shift++) {
        g_autofree char *head = g_strdup_printf("{%*s\"a\": \"", shift, "");
        g_autofree char *text = repeated(head, "\\ud83d\\ude00\\\\u", 4000, "\"}");
        g_autoptr(YamlFile) file = yaml_file_parse("f", text, NULL);

        ck_assert(file && g_str_equal(yaml_get(&file->root, "a")->text, expected));
    }
}
END_TEST

static bool count_row(const CsvRow *row, void *context, GError **error G_GNUC_UNUSED)
{
    ck_assert_str_eq(row->cells[1], "22");
    ++*(int *)context;
    return true;
}

START_TEST(rows_are_counted_before_any_is_read)
{
    enum {
        ROWS = 300000 /* more than the reader holds at once */
    };
    static const char *const lines[] = {"1,22\n", "1,22\r\n\r\n", "1,22\r"};

    for (size_t i = 0; i < G_N_ELEMENTS(lines); i++) {
        g_autofree char *text = repeated("a,b\n", lines[i], ROWS, "");
        g_autofree char *path = temporary_file(text);
        g_autoptr(GError) error = NULL;
        g_autoptr(FILE) stream = csv_open(path, GIB, ROWS, NULL);
        int rows = 0;

        ck_assert_ptr_null(csv_open(path, GIB, ROWS - 100, &error));
        g_unlink(path);
        assert_contains(error->message, "more rows than the limit of 299900");
        ck_assert(csv_read(
            path, stream,
            &(CsvReader){(const char *[]){"a", "b", NULL}, 2, count_row, .context = &rows}, NULL));
        ck_assert_int_eq(rows, ROWS);
    }
}
END_TEST

START_TEST(an_error_quotes_only_the_ends_of_long_input)
{
    for (int shift = 0; shift < 3; shift++) {
        g_autofree char *name = repeated(&"ab"[shift], "名", 100000, &"ab"[shift]);
        g_autoptr(GError) error = NULL;

        error_set(&error, ERROR_INVALID, "no host has room for %s; add one", name);
        ck_assert_uint_le(strlen(error->message), MESSAGE_MAX_BYTES);
        ck_assert(g_utf8_validate(error->message, -1, NULL));
        ck_assert(g_str_has_prefix(error->message, "no host has room for "));
        ck_assert(g_str_has_suffix(error->message, "; add one"));
        assert_contains(error->message, "名...名");
    }
}
END_TEST

SUITE(base_limits, too_many_values_are_refused_before_parsing,
      parsing_stops_where_a_limit_is_passed, a_pipe_and_a_device_are_read_within_the_limits,
      json_escapes_may_cross_the_end_of_a_block, rows_are_counted_before_any_is_read,
      an_error_quotes_only_the_ends_of_long_input)
