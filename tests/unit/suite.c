/* The unit tests' entry point, and the registry of suites. */
#include "tests/unit/suite.h"

#include "virt/connection.h"

#include <stdlib.h>

/* Only there to end a hang; no test is judged by its speed. */
#define TIMEOUT_S 300

static SRunner *runner;

/*
 * Before it is initialised, any libvirt call may corrupt another library's thread-local data. This
 * runs in the test's own process, because libvirt's event thread would not survive Check's fork.
 */
static void init_libvirt(void)
{
    static bool done; /* with CK_FORK=no, all tests share a process */

    if (!done)
        ck_assert(virt_init(NULL));
    done = true;
}

void suite_register(const char *name, const TTest *const *tests, size_t count)
{
    Suite *suite = suite_create(name);
    TCase *all = tcase_create(name);

    tcase_set_timeout(all, TIMEOUT_S);
    tcase_add_checked_fixture(all, init_libvirt, NULL);
    for (size_t i = 0; i < count; i++)
        tcase_add_test(all, tests[i]);
    suite_add_tcase(suite, all);
    if (!runner)
        runner = srunner_create(NULL);
    srunner_add_suite(runner, suite);
}

void suite_assert_contains(const char *text, const char *part, const char *file, int line)
{
    ck_assert_msg(text && strstr(text, part), "%s:%d: \"%s\" is not in \"%.3000s\"", file, line,
                  part, text ? text : "(null)");
}

int main(void)
{
    srunner_run_all(runner, CK_ENV);
    int run = srunner_ntests_run(runner);
    int failed = srunner_ntests_failed(runner);

    srunner_free(runner);
    return run > 0 && failed == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
