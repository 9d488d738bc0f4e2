#include "daemon/store/saved_plans.h"

#include <glib/gstdio.h>
#include <inttypes.h>
#include <string.h>

typedef struct {
    int64_t plan_id;
    uint64_t age; /* in plans */
    int64_t bytes;
} PlanFile;

static char *path_of(const char *state_dir, int64_t plan_id)
{
    return g_strdup_printf("%s/plans/%" PRId64 ".yaml", state_dir, plan_id);
}

static int newest_first(const void *left, const void *right)
{
    const PlanFile *a = left, *b = right;
    return (a->age > b->age) - (a->age < b->age);
}

static GArray *list_others(const char *state_dir, const char *folder, int64_t own_id)
{
    GArray *others = g_array_new(false, false, sizeof(PlanFile));
    g_autoptr(GDir) listing = g_dir_open(folder, 0, NULL);
    for (const char *name; listing && (name = g_dir_read_name(listing));) {
        char *suffix;
        int64_t plan_id = g_ascii_strtoll(name, &suffix, 10);
        g_autofree char *path = path_of(state_dir, plan_id);
        struct stat file;
        if (plan_id == own_id || !g_str_equal(suffix, ".yaml") || stat(path, &file) != 0)
            continue;
        /* A higher id is left from an earlier state.db, so it wraps around to be the oldest. */
        PlanFile other = {plan_id, (uint64_t)own_id - (uint64_t)plan_id, file.st_size};
        g_array_append_val(others, other);
    }
    g_array_sort(others, newest_first);
    return others;
}

bool saved_plans_write(const char *state_dir, int64_t plan_id, const char *text, int max_count,
                       int64_t max_bytes, GError **error)
{
    g_autofree char *path = path_of(state_dir, plan_id);
    g_autofree char *folder = g_path_get_dirname(path);
    g_mkdir(folder, 0750);
    if (!g_file_set_contents(path, text, -1, error))
        return false;

    g_autoptr(GArray) others = list_others(state_dir, folder, plan_id);
    int64_t bytes = (int64_t)strlen(text);
    for (int i = 0; i < (int)others->len; i++) {
        const PlanFile *other = &g_array_index(others, PlanFile, i);
        bytes += other->bytes;
        g_autofree char *old = path_of(state_dir, other->plan_id);
        if (i + 1 >= max_count || bytes > max_bytes)
            g_unlink(old);
    }
    return true;
}

char *saved_plans_read(const char *state_dir, int64_t plan_id, GError **error)
{
    g_autofree char *path = path_of(state_dir, plan_id);
    g_autoptr(GError) failure = NULL;
    char *text = NULL;
    if (g_file_get_contents(path, &text, NULL, &failure))
        return text;
    if (g_error_matches(failure, G_FILE_ERROR, G_FILE_ERROR_NOENT))
        error_set(error, ERROR_NOT_FOUND,
                  "no snapshot is kept for plan %" PRId64
                  "; only the latest plans that were acted on have one",
                  plan_id);
    else
        error_set(error, ERROR_FAILED, "%s", failure->message);
    return NULL;
}
