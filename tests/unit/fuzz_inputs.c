/* Replays tests/fuzz/inputs: a file named good-* must be accepted, and one named bad-* refused. */
#include "suite.h"

#include "tests/fuzz/targets.h"

static void replay(const FuzzTarget *target, const char *folder, const char *name)
{
    g_autofree char *path = g_build_filename(folder, name, NULL);
    g_autofree char *bytes = NULL;
    size_t length = 0;
    ck_assert(g_file_get_contents(path, &bytes, &length, NULL));
    g_autoptr(GError) error = NULL;
    bool accepted = fuzz_run(target, bytes, length, &error);
    ck_assert_msg(g_str_has_prefix(name, accepted ? "good-" : "bad-"), "%s: %s", path,
                  accepted ? "accepted" : error->message);
}

START_TEST(every_kept_input_is_judged_as_its_name_says)
{
    for (const FuzzTarget *target = fuzz_targets; target->name; target++) {
        g_autofree char *folder = g_build_filename("tests/fuzz/inputs", target->name, NULL);
        g_autoptr(GDir) files = g_dir_open(folder, 0, NULL);
        int count = 0;
        for (const char *name; files && (name = g_dir_read_name(files)); count++)
            replay(target, folder, name);
        ck_assert_msg(count > 0, "%s has no inputs", folder);
    }
}
END_TEST

SUITE(fuzz_inputs, every_kept_input_is_judged_as_its_name_says)
