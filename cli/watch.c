#include "cli/watch.h"

#include "cli/client.h"
#include "cli/show.h"
#include "control/interface/operation_info.h"

#include <inttypes.h>

#define FIRST_PAUSE_MS 100
#define LONGEST_PAUSE_MS 1000
#define PROGRESS_EVERY_US (5 * G_TIME_SPAN_SECOND)
#define RESTART_TIMEOUT_US G_TIME_SPAN_MINUTE

bool watch_begin(Watch *watch, const Cli *cli, GError **error)
{
    int64_t timeout_ms = 0;

    watch->cli = cli;
    watch->pause_ms = FIRST_PAUSE_MS;
    watch->deadline_us = INT64_MAX;
    watch->shown = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    if (!watch->timeout)
        return true;
    if (!cli_read_duration("--timeout", watch->timeout, &timeout_ms, error))
        return false;
    watch->wait = TRUE;
    watch->deadline_us = g_get_monotonic_time() + MIN(timeout_ms, INT64_MAX / 2000) * 1000;
    return true;
}

bool watch_pause(Watch *watch, GError **error)
{
    if (g_get_monotonic_time() >= watch->deadline_us)
        return error_set(error, ERROR_FAILED, "gave up waiting after %s; placerd carries on",
                         watch->timeout);
    g_usleep((gulong)watch->pause_ms * 1000);
    watch->pause_ms = MIN(watch->pause_ms + FIRST_PAUSE_MS, LONGEST_PAUSE_MS);
    return true;
}

typedef json_t *ClientCall(const Cli *cli, const char *path, json_t *params, GError **error);

static json_t *ask(Watch *watch, ClientCall *call, const char *path, json_t *params, GError **error)
{
    g_autoptr(json_t) kept = params;
    int64_t give_up_us = g_get_monotonic_time() + (watch->wait ? RESTART_TIMEOUT_US : 0);

    do {
        g_autoptr(GError) failure = NULL;
        json_t *answer = call(watch->cli, path, json_incref(kept), &failure);

        if (answer)
            return answer;
        if (!client_unanswered(failure) || g_get_monotonic_time() >= give_up_us) {
            g_propagate_error(error, g_steal_pointer(&failure));
            return NULL;
        }
        watch_note(watch, "placerd does not answer; waiting for it to come back");
    } while (watch_pause(watch, error));
    return NULL;
}

json_t *watch_get(Watch *watch, const char *path, json_t *params, GError **error)
{
    return ask(watch, client_get, path, params, error);
}

json_t *watch_post_query(Watch *watch, const char *path, json_t *params, GError **error)
{
    return ask(watch, client_post, path, params, error);
}

void watch_note(Watch *watch, const char *text)
{
    if (!text || g_strcmp0(text, watch->last_note) == 0)
        return;
    g_free(watch->last_note);
    watch->last_note = g_strdup(text);
    output_note("%s", text);
}

void watch_show(Watch *watch, const json_t *operation)
{
    int64_t now_us = g_get_monotonic_time();
    UnitText id = show_id(operation, "id");
    const char *stage = show_text(operation, "stage");
    bool is_new = g_strcmp0(g_hash_table_lookup(watch->shown, id.text), stage) != 0;
    bool has_progress = g_str_equal(stage, "running") && json_object_get(operation, "progress") &&
                        now_us - watch->progress_shown_us >= PROGRESS_EVERY_US;
    bool is_brief = g_str_equal(stage, "checking") || g_str_equal(stage, "finishing") ||
                    json_has_text(operation, "detail", DETAIL_ASKING);

    if (!(is_new || has_progress) || (is_brief && watch->wait))
        return;

    g_autofree char *action = show_action(operation);
    g_autofree char *state = show_stage(operation);
    cli_progress(watch->cli, "[%s] %s: %s", id.text, action, state);
    g_hash_table_replace(watch->shown, g_strdup(id.text), g_strdup(stage));
    watch->progress_shown_us = now_us;
}

static bool check_outcomes(const json_t *operations, GError **error)
{
    JSON_EACH (operation, operations) {
        if (!json_get_text(operation, "ended") || json_has_text(operation, "stage", "done"))
            continue;
        g_autofree char *action = show_action(operation);
        g_autofree char *stage = show_stage(operation);
        return error_set(error, ERROR_FAILED, "%s: %s", action, stage);
    }
    return true;
}

/* Returns whether any operation is still open. */
static bool show_all(Watch *watch, const json_t *operations)
{
    bool open = false;

    JSON_EACH (operation, operations) {
        watch_show(watch, operation);
        open |= !json_get_text(operation, "ended");
    }
    return open;
}

bool watch_batch(Watch *watch, int64_t batch_id, json_t *answer, GError **error)
{
    do {
        g_autoptr(json_t) batch = watch_get(
            watch, "/v1/operations", json_pack("{s:I}", "batch", (json_int_t)batch_id), error);
        json_t *operations = json_object_get(batch, "operations");

        if (!batch)
            return false;
        if (json_array_size(operations) == 0)
            return error_set(error, ERROR_FAILED, "placerd has no record of %" PRId64, batch_id);
        json_object_set(answer, "operations", operations);
        if (!show_all(watch, operations) || !watch->wait)
            return check_outcomes(operations, error);
    } while (watch_pause(watch, error));
    return false;
}

bool watch_request(Watch *watch, const char *path, json_t *params, GError **error)
{
    g_autoptr(json_t) answer = client_order(watch->cli, path, params, error);

    if (!answer)
        return false;

    int64_t id = json_get_integer(answer, "id");
    json_object_set_new(answer, "operations", json_array());

    bool done = id == 0 || watch_batch(watch, id, answer, error);
    if (watch->cli->json)
        output_json(answer);
    return done;
}

void watch_clear(Watch *watch)
{
    g_free(watch->last_note);
    g_clear_pointer(&watch->shown, g_hash_table_unref);
}
