/* Tests of printable text, name suggestions, tables and logging. */
#include <stdio.h>
#include <unistd.h>

#include "base/log.h"
#include "base/table.h"
#include "base/text.h"
#include "tests/unit/suite.h"

START_TEST(only_harmful_characters_are_escaped)
{
    g_autofree char *kept = text_printable("数据库 \"a\" \\ é😀");
    g_autofree char *escaped = text_printable("a\x1b[2J\n\xc2\x9b\xff\xe2\x80\xa8\xe6");

    ck_assert_str_eq(kept, "数据库 \"a\" \\ é😀");
    ck_assert_str_eq(escaped, "a\\x1b[2J\\n\\u009b\\xff\\u2028\\xe6");
    ck_assert(text_is_control(0x202e));
}
END_TEST

START_TEST(a_typo_finds_the_nearest_name)
{
    const char *const names[] = {"h1", "thresholds", "memory", "memory_used", "数据库"};
    size_t count = G_N_ELEMENTS(names);

    ck_assert_str_eq(text_nearest("hl", names, count), "h1");
    ck_assert_str_eq(text_nearest("treshold", names, count), "thresholds");
    ck_assert_str_eq(text_nearest("memroy", names, count), "memory");
    ck_assert_str_eq(text_nearest("Memory-Used", names, count), "memory_used");
    ck_assert_str_eq(text_nearest("mem", names, count), "memory");
    ck_assert_str_eq(text_nearest("数据厍", names, count), "数据库");
    ck_assert_ptr_null(text_nearest("colour", names, count));
    ck_assert_ptr_null(text_nearest("\xff", names, count));
}
END_TEST

START_TEST(columns_align_by_display_width)
{
    g_autoptr(Table) table = table_new("HOST", ">VMS", "NOTE", NULL);
    g_autoptr(GString) out = g_string_new(NULL);

    table_cell(table, "数据库");
    table_cell(table, "%d", 7);
    table_cell(table, "a\tb");
    table_cell(table, "e\u0301");
    table_cell(table, "%d", 1200);
    table_cell(table, "%s", "");
    table_render(table, " ", out);
    ck_assert_str_eq(out->str, " HOST     VMS  NOTE\n"
                               " 数据库     7  a\\tb\n"
                               " e\u0301       1200\n");
}
END_TEST

START_TEST(a_bar_stops_at_full)
{
    ck_assert_str_eq(table_bar(0.83).text, "[########..]  83%");
    ck_assert_str_eq(table_bar(1.5).text, "[##########] 150%");
}
END_TEST

START_TEST(a_log_message_is_one_printable_line)
{
    int ends[2];
    char line[256] = "";

    ck_assert_int_eq(pipe(ends), 0);

    int saved = dup(STDERR_FILENO);
    dup2(ends[1], STDERR_FILENO);
    log_init("test", false);
    log_debug("dropped");
    log_about(LEVEL_WARNING, "h1", NULL, "moving %s", "a\nb");
    dup2(saved, STDERR_FILENO);
    ck_assert_int_gt(read(ends[0], line, sizeof line - 1), 0);
    ck_assert_str_eq(line + strlen("2030-01-31 08:00:00 "), "warning: moving a\\nb\n");
}
END_TEST

SUITE(base_text, only_harmful_characters_are_escaped, a_typo_finds_the_nearest_name,
      columns_align_by_display_width, a_bar_stops_at_full, a_log_message_is_one_printable_line)
