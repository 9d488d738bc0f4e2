/* Tests of reading and writing YAML and JSON by tables, and of the error messages. */
#include <glib/gstdio.h>
#include <unistd.h>

#include "base/error.h"
#include "base/units.h"
#include "base/yaml_table.h"
#include "tests/unit/suite.h"

typedef struct {
    int count;
    double high;
} Limits;

typedef struct {
    char *name;
    char *key_path;
    GStrv tags;
    bool enabled;
    int colour;
    int64_t memory_bytes;
    int64_t wait_ms;
    Limits own;
    Limits other;
} Sample;

static void sample_clear(Sample *sample)
{
    g_free(sample->name);
    g_free(sample->key_path);
    g_strfreev(sample->tags);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Sample, sample_clear)

static const char *const colours[] = {"red", "dark-blue", NULL};

static const YamlTable limits_table = {YAML_FIELDS(
    {YAML_KEY("count", yaml_int, Limits, count), .min = 1, .word = "none", .word_value = -1},
    {YAML_KEY("high", yaml_share, Limits, high)})};

static const YamlTable sample_table = {YAML_FIELDS(
    {YAML_KEY("name", yaml_string, Sample, name), .required = true},
    {YAML_KEY("key", yaml_path, Sample, key_path)}, {YAML_KEY("tags", yaml_strings, Sample, tags)},
    {YAML_KEY("enabled", yaml_bool, Sample, enabled)},
    {YAML_KEY("colour", yaml_enum, Sample, colour), .names = colours},
    {YAML_KEY("memory", yaml_size, Sample, memory_bytes)},
    {YAML_KEY("wait", yaml_duration, Sample, wait_ms), .max = HOUR_MS},
    {YAML_SPLICE(Sample, own), .table = &limits_table},
    {YAML_KEY("other", yaml_struct, Sample, other), .table = &limits_table})};

static bool read_sample(const char *text, Sample *sample, GError **error)
{
    g_autoptr(YamlFile) file = yaml_file_parse("/etc/s.yaml", text, error);

    return file && yaml_read(file, &file->root, &sample_table, sample, error);
}

static Sample accepted(const char *text)
{
    g_autoptr(GError) error = NULL;
    Sample sample = {.enabled = true};

    read_sample(text, &sample, &error);
    ck_assert_msg(!error, "%s", error ? error->message : "");
    return sample;
}

static void assert_refused(const char *text, const char *message)
{
    g_autoptr(GError) error = NULL;
    g_auto(Sample) sample = {0};

    ck_assert_msg(!read_sample(text, &sample, &error), "accepted %.200s", text);
    assert_contains(error->message, message);
    ck_assert_int_eq(error_exit_status(error), EXIT_USAGE);
}

START_TEST(a_file_is_read_as_people_save_it)
{
    g_auto(Sample) sample = accepted("\xef\xbb\xbf---\r\n# note\r\nname: 007  \r\nenabled: No\r\n"
                                     "key: tls/../a.key\r\ntags: web\r\ncolour: Dark_Blue\r\n"
                                     "memory: 8 GB\r\nwait:\r\nhigh: 80%\r\ncount: 4.0\r\n---\r\n");

    ck_assert_str_eq(sample.name, "007");
    ck_assert(!sample.enabled);
    ck_assert_str_eq(sample.key_path, "/etc/a.key");
    ck_assert_str_eq(sample.tags[0], "web");
    ck_assert_int_eq(sample.colour, 1);
    ck_assert_int_eq(sample.memory_bytes, 8000000000);
    ck_assert_int_eq(sample.wait_ms, 0);
    ck_assert(sample.own.high == 0.8);
    ck_assert_int_eq(sample.own.count, 4);
}
END_TEST

START_TEST(own_keys_win_a_merge_and_then_the_first_source)
{
    g_auto(Sample) sample = accepted("x-a: &a {count: 1, high: 0.1}\n"
                                     "x-b: &b {count: 2, high: 0.2}\n"
                                     "name: &n web\ntags: [*n]\n"
                                     "other: {<<: [*b, *a], count: 3}\n<<: *a\n");

    ck_assert_int_eq(sample.other.count, 3);
    ck_assert(sample.other.high == 0.2);
    ck_assert_int_eq(sample.own.count, 1);
    ck_assert_str_eq(sample.tags[0], "web");
}
END_TEST

START_TEST(json_is_read_as_its_writers_emit_it)
{
    g_auto(Sample) sample =
        accepted("{\n\t\"name\":\t\"\\ud83d\\ude00 \\uD83D\\uDE00\\\"\\u00e9\\/\\\\ud83d\",\n"
                 "\t\"other\":{\"count\":2,\"high\":5e-1},\"tags\":null\n}");

    ck_assert_str_eq(sample.name, "😀 😀\"é/\\ud83d");
    ck_assert_int_eq(sample.other.count, 2);
    ck_assert(sample.other.high == 0.5);
    ck_assert_ptr_null(sample.tags);
    assert_refused("{\"name\": \"\\ud83d\\ude00\", \"count\": 0}", ":1:35: count");
    assert_refused("{\"name\": \"\\ud83d\"}", "invalid Unicode");
}
END_TEST

START_TEST(a_bad_value_gets_its_position_its_key_and_what_was_expected)
{
    assert_refused("name: a\nother:\n  high: 80\n",
                   "/etc/s.yaml:3:9: other.high: expected a share from 0 to 1, not 80; did you");
    assert_refused("name: a\nenabled: flase",
                   "2:10: enabled: expected true or false, not \"flase\"");
    assert_refused("name: a\nmemory: 8192", "2:9: memory: expected a size with a unit");
    assert_refused("name: a\ncount: 10s", "expected a whole number, not \"10s\"");
    assert_refused("name: a\ncount: 1.5", "expected a whole number");
    assert_refused("name: a\ncount: 010", "decimal or octal");
    assert_refused("name: a\ncount: 0", "expected at least 1, not 0");
    assert_refused("name: a\ncount: 4294967297", "expected at most 2147483647");
    assert_refused("name: a\nwait: 2h", "expected at most 1h, not 2h");
    assert_refused("name: a\ncolour: rde",
                   "one of red, dark-blue, not \"rde\"; did you mean \"red\"");
    assert_refused("name: a\ntags: [a, [b]]", "2:11: tags[1]: expected some text, not a list");
    assert_refused("name: a\nother: 3", "other: expected a mapping");
    assert_refused("name: a\nkey: ~/a.key", "home directory");
    assert_refused("name: a\ncount: \"\\e[2J\"", "not \"\\x1b[2J\"");
}
END_TEST

START_TEST(a_bad_key_gets_a_suggestion)
{
    assert_refused("nmae: a", "1:1: unknown key \"nmae\"; did you mean \"name\"?");
    assert_refused("name: a\nhihg: 1", "did you mean \"high\"?");
    assert_refused("name: a\nother: {zzz: 1}",
                   "2:9: other: unknown key \"zzz\"; expected one of count, high");
    assert_refused("name: a\nother.high: 1", "write it as other: {high: ...}");
    assert_refused("name: a\nother: {count:1}", "put a space after the colon");
    assert_refused("name: a\nother: {x-a: 1}", "unknown key");
    assert_refused("name: a\ncount: 1\nname: b",
                   "3:1: duplicate key \"name\", first given on line 1");
    assert_refused("count: 1", "1:1: \"name\" is required");
    assert_refused("", "1:1: \"name\" is required");
}
END_TEST

START_TEST(broken_yaml_names_the_cause)
{
    assert_refused("name: a\nother:\n\tcount: 1", "3:1: found a tab");
    assert_refused("name: a\n\tcount: 1", "found a tab");
    assert_refused("name: a\ntags: [a, b\ncount: 1", "that starts on line 2");
    assert_refused("count: 1\nname: caf\xe9\n", "s.yaml:2:");
    assert_refused("name: caf\xe9\n", "UTF-8");
    assert_refused("name: a\nother:\u00a0\n  count: 1", "2:7: found a no-break space");
    assert_refused("name:\u00a0a\n\n# Why.\n  # More.\ncount: 1", "1:6: found a no-break space");
    assert_refused("# note:\u00a0a\nname: a\n\tcount: 1", "found a tab");
    assert_refused("```yaml\nname: a", "1:1: found \"`\"");
    assert_refused("name: a\n  count: 1", "2:8: unexpected \":\"; check this line's indentation");
    assert_refused("name: \"a\\0b\"", "NUL");
    assert_refused("name: a\n---\nname: b", "3:1: a second document");
    assert_refused("name: !secret a", "unknown tag \"!secret\"");
    assert_refused("name: a\ntags: &t [*t]", "2:11: no anchor &t");
    assert_refused("name: a\n<<: 3", "a mapping to merge");
    assert_refused("[a]: b", "expected a key, not a list");
    assert_refused("- a", "expected a mapping");
}
END_TEST

START_TEST(limits_are_enforced)
{
    g_autofree char *deep = g_strnfill(40000, '[');
    g_autoptr(GString) laughs = g_string_new("x-0: &a0 [a]\n");
    g_autoptr(GString) wide = g_string_new(NULL);

    for (int i = 0; i < 40; i++)
        g_string_append_printf(laughs, "x-%d: &a%d [*a%d, *a%d]\n", i + 1, i + 1, i, i);
    for (int i = 0; i <= YAML_MAX_KEYS; i++)
        g_string_append_printf(wide, "k%d: 1\n", i);
    assert_refused(deep, "1:33: nested deeper than the limit of 32");
    assert_refused(laughs->str, "aliases expand past the limit");
    assert_refused(wide->str, "more keys than the limit of 256");
}
END_TEST

static void assert_load_fails(const char *path, const char *message)
{
    g_autoptr(GError) error = NULL;

    ck_assert_ptr_null(yaml_file_load(path, (YamlLimits){256 * MIB, 1}, &error));
    assert_contains(error->message, path);
    assert_contains(error->message, message);
}

START_TEST(an_unreadable_file_is_named)
{
    g_autofree char *path = NULL;
    int fd = g_file_open_tmp(NULL, &path, NULL);

    ck_assert_int_eq(ftruncate(fd, 256 * MIB + 1), 0);
    close(fd);
    assert_load_fails(path, "larger than the limit of 256 MiB");
    g_unlink(path);
    assert_load_fails(path, "No such file");
    assert_load_fails("tests", "Is a directory");
}
END_TEST

static char *written(const Sample *sample, Syntax syntax)
{
    YamlWriter writer = {.out = g_string_new(NULL), .syntax = syntax};

    yaml_write(&writer, &sample_table, sample, &(Sample){.enabled = true});
    return g_string_free(writer.out, FALSE);
}

START_TEST(only_what_differs_is_written)
{
    g_auto(Sample) sample =
        accepted("{name: a, tags: [no, b], memory: 1.5GiB, other: {count: none}}");
    g_autofree char *yaml = written(&sample, SYNTAX_YAML);
    g_autofree char *json = written(&sample, SYNTAX_JSON);

    ck_assert_str_eq(yaml, "name: a\ntags: [\"no\", b]\nmemory: 1536MiB\nother:\n  count: none\n");
    ck_assert_str_eq(
        json, "{\n  \"name\": \"a\",\n  \"tags\": [\"no\", \"b\"],\n"
              "  \"memory\": \"1536MiB\",\n  \"other\": {\n    \"count\": \"none\"\n  }\n}\n");
}
END_TEST

START_TEST(any_text_survives_writing)
{
    static const char *const texts[] = {
        "null",         "~",        "a: b",           " a ",          "#a",
        "*a",           "a,b",      "\"'\\",          "<<",           "-",
        "a\nb\r\t",     "\x1b\x7f", "\xc2\x85",       "\xe2\x80\xa8", "\xef\xbb\xbf",
        "\xef\xbf\xbf", "数据😀",    "\\ud83d\\ude00",
    };

    for (size_t i = 0; i < 2 * G_N_ELEMENTS(texts); i++) {
        g_auto(Sample) sample = {.name = g_strdup(texts[i / 2]), .enabled = true};
        g_autofree char *text = written(&sample, i % 2 ? SYNTAX_JSON : SYNTAX_YAML);
        g_auto(Sample) back = accepted(text);

        ck_assert_str_eq(back.name, sample.name);
        ck_assert_ptr_null(strchr(text, '\x1b'));
    }
}
END_TEST

SUITE(base_yaml, a_file_is_read_as_people_save_it, own_keys_win_a_merge_and_then_the_first_source,
      json_is_read_as_its_writers_emit_it,
      a_bad_value_gets_its_position_its_key_and_what_was_expected, a_bad_key_gets_a_suggestion,
      broken_yaml_names_the_cause, limits_are_enforced, an_unreadable_file_is_named,
      only_what_differs_is_written, any_text_survives_writing)
