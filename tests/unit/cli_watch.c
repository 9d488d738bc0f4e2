/* Tests which stages of an operation --wait prints. */
#include "cli/watch.h"
#include "control/interface/operation_info.h"
#include "tests/unit/suite.h"

static void show(Watch *watch, const char *stage, const char *detail)
{
    g_autoptr(json_t) operation =
        json_pack("{s:i, s:s, s:s, s:s, s:s, s:s, s:s?}", "id", 7, "type", "migrate", "vm", "a",
                  "from", "h1", "to", "h2", "stage", stage, "detail", detail);

    watch_show(watch, operation);
}

START_TEST(the_unknown_stage_is_printed_only_if_something_is_amiss)
{
    Cli cli = {0};
    g_auto(Watch) watch = {.wait = TRUE};
    g_autofree char *printed = NULL;
    size_t length = 0;
    FILE *original = stdout;

    ck_assert(watch_begin(&watch, &cli, NULL));
    stdout = open_memstream(&printed, &length);
    show(&watch, "running", NULL);
    show(&watch, "unknown", DETAIL_ASKING);
    show(&watch, "unknown", "h2 does not answer");
    (void)fclose(stdout);
    stdout = original;

    ck_assert_str_eq(printed, "[7] migrate a from h1 to h2: running\n"
                              "[7] migrate a from h1 to h2: unknown: h2 does not answer\n");
}
END_TEST

SUITE(cli_watch, the_unknown_stage_is_printed_only_if_something_is_amiss)
