/* Tests of libvirt's cpuset syntax. */
#include "model/cpu_set.h"
#include "tests/unit/suite.h"

START_TEST(lists_are_read_as_libvirt_writes_them)
{
    static const char *const cases[][2] = {
        {"0", "0"},           {" 3 , 1-2 ,", "1-3"}, {"0-3,^2,8", "0-1,3,8"},
        {"60-130", "60-130"}, {"16383", "16383"},    {"1,^1", NULL},
    };

    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        CpuSet set;

        ck_assert(cpu_set_parse(cases[i][0], &set));

        g_autofree char *text = cpu_set_format(&set);
        ck_assert_pstr_eq(text, cases[i][1]);
    }
}

START_TEST(anything_else_is_refused)
{
    static const char *const cases[] = {"",    ",",   "a",     "1-",         "-1",
                                        "3-1", "1 2", "16384", "99999999999"};
    CpuSet set;

    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        ck_assert_msg(!cpu_set_parse(cases[i], &set), "accepted \"%s\"", cases[i]);
}

START_TEST(an_overlap_is_the_lowest_common_thread)
{
    ck_assert_int_eq(cpu_lists_overlap("0-3,8", "4-7,9"), -1);
    ck_assert_int_eq(cpu_lists_overlap("0-3,8-11", "4-7,10-20"), 10);
    ck_assert_int_eq(cpu_lists_overlap("34", "2,34"), 34);
    ck_assert_int_eq(cpu_lists_overlap("0", "0"), 0);
}

SUITE(model_cpu_set, lists_are_read_as_libvirt_writes_them, anything_else_is_refused,
      an_overlap_is_the_lowest_common_thread)
