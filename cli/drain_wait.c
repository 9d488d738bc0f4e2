/*
 * The daemon's latest plan may predate the drain, so it is never used. Whenever no operation is
 * open, the daemon is asked for a new plan of the drain, which shows whether it is blocked.
 */
#include "cli/drain_wait.h"

#include "cli/show.h"

/* How long to wait for a host that is not reporting, as after a restart of the daemon. */
#define SILENCE_TIMEOUT_S 120

/* How long to wait without progress for a transient blocker to clear. */
#define IDLE_TIMEOUT_MS (5 * MINUTE_MS)

struct DrainWait {
    Watch *watch;
    json_t *params;
    GHashTable *hosts; /* the names in `params` */
    const char *since;
    json_t *check;
    int64_t idle_since_ms;
};

static bool is_drained(const DrainWait *drain, const char *name)
{
    return name && g_hash_table_contains(drain->hosts, name);
}

static bool touches(const DrainWait *drain, const json_t *operation)
{
    return is_drained(drain, json_get_text(operation, "from")) ||
           is_drained(drain, json_get_text(operation, "to"));
}

/* Shows the drain's operations, and sets `busy` if any of them is queued or running. */
static bool show_operations(const DrainWait *drain, bool *busy, GError **error)
{
    g_autoptr(json_t) answer =
        watch_get(drain->watch, "/v1/operations", json_pack("{s:s}", "since", drain->since), error);

    JSON_EACH (operation, json_object_get(answer, "operations")) {
        if (!touches(drain, operation) && !json_has_text(operation, "cause", "drain"))
            continue;
        *busy |=
            !json_get_text(operation, "ended") && !json_has_text(operation, "stage", "proposed");
        if (json_get_integer(operation, "id") != 0)
            watch_show(drain->watch, operation);
    }
    return answer;
}

static bool check_still_drained(const DrainWait *drain, const json_t *status, GError **error)
{
    JSON_EACH (host, json_object_get(status, "hosts")) {
        if (is_drained(drain, json_get_text(host, "name")) && !json_get_flag(host, "drained"))
            return error_set(error, ERROR_FAILED, "%s has been undrained",
                             json_get_text(host, "name"));
    }
    return true;
}

static bool is_empty(const DrainWait *drain, const json_t *status)
{
    JSON_EACH (host, json_object_get(status, "hosts")) {
        if (is_drained(drain, json_get_text(host, "name")) &&
            (json_has_text(host, "state", "unknown") || json_get_integer(host, "active_vms") > 0 ||
             (json_get_flag(drain->params, "stopped") &&
              json_get_integer(host, "stopped_vms") > 0)))
            return false;
    }
    return true;
}

static const char *briefly_silent_host(const json_t *status)
{
    JSON_EACH (host, json_object_get(status, "hosts")) {
        const json_t *age = json_object_get(host, "report_age_s");
        double silent_s =
            json_is_number(age) ? json_number_value(age) : json_get_number(status, "uptime_s");

        if (json_has_text(host, "state", "unknown") && silent_s < SILENCE_TIMEOUT_S)
            return json_get_text(host, "name");
    }
    return NULL;
}

static bool has_moves(const DrainWait *drain)
{
    JSON_EACH (action, json_object_get(drain->check, "actions")) {
        if (touches(drain, action))
            return true;
    }
    return false;
}

/* Describes a blocker that may clear by itself, or returns NULL. */
static char *find_transient_blocker(const DrainWait *drain, const json_t *status)
{
    const char *silent = briefly_silent_host(status);

    if (silent)
        return g_strdup_printf("waiting for %s to report", silent);
    JSON_EACH (blocker, json_object_get(drain->check, "blockers")) {
        if (json_get_flag(blocker, "transient"))
            return g_strdup_printf("waiting for %s: %s",
                                   show_text(blocker, json_get_text(blocker, "vm") ? "vm" : "host"),
                                   show_text(blocker, "reason"));
    }
    return NULL;
}

/* Called when no operation is open and the hosts are not empty. */
static bool check_not_blocked(DrainWait *drain, const json_t *status, GError **error)
{
    int64_t now_ms = g_get_monotonic_time() / 1000;
    int64_t blockers = (int64_t)json_array_size(json_object_get(drain->check, "blockers"));
    g_autofree char *blocker = show_blocker(status);

    if (json_has_text(status, "mode", "dry-run"))
        return error_set(error, ERROR_REFUSED, "%s", blocker);
    if (has_moves(drain) && blocker) {
        /* The operator must act, so the idle timeout does not run. */
        watch_note(drain->watch, blocker);
        drain->idle_since_ms = now_ms;
    } else if (!has_moves(drain) && blockers > 0) {
        g_autofree char *transient = find_transient_blocker(drain, status);

        if (!transient)
            return error_set(error, ERROR_REFUSED, "the drain is blocked: %d VM%s cannot move",
                             (int)blockers, show_plural(blockers));
        watch_note(drain->watch, transient);
    }
    return now_ms - drain->idle_since_ms < IDLE_TIMEOUT_MS ||
           error_set(error, ERROR_REFUSED, "the drain is blocked: nothing has moved for %s",
                     units_duration(IDLE_TIMEOUT_MS).text);
}

bool drain_wait_poll(DrainWait *drain, GError **error)
{
    g_autoptr(json_t) status = watch_get(drain->watch, "/v1/status", NULL, error);
    bool busy = false;

    g_clear_pointer(&drain->check, json_decref);
    if (!status || !check_still_drained(drain, status, error) ||
        !show_operations(drain, &busy, error))
        return false;
    if (!busy) {
        drain->check =
            watch_post_query(drain->watch, "/v1/drain/check", json_incref(drain->params), error);
        /* A plan leaves out the moves that have begun, and some may have begun just now. */
        if (!drain->check || !show_operations(drain, &busy, error))
            return false;
    }
    if (busy) {
        g_clear_pointer(&drain->check, json_decref);
        drain->idle_since_ms = g_get_monotonic_time() / 1000;
        return true;
    }

    bool nothing_left =
        !has_moves(drain) && json_array_size(json_object_get(drain->check, "blockers")) == 0;
    return !(nothing_left && is_empty(drain, status)) && check_not_blocked(drain, status, error);
}

DrainWait *drain_wait_new(Watch *watch, json_t *params, const char *since)
{
    DrainWait *drain = g_new(DrainWait, 1);

    *drain = (DrainWait){.watch = watch,
                         .params = json_incref(params),
                         .hosts = g_hash_table_new(g_str_hash, g_str_equal),
                         .since = since,
                         .idle_since_ms = g_get_monotonic_time() / 1000};
    JSON_EACH (host, json_object_get(params, "hosts"))
        g_hash_table_add(drain->hosts, (char *)json_string_value(host));
    return drain;
}

void drain_wait_free(DrainWait *drain)
{
    g_hash_table_unref(drain->hosts);
    json_decref(drain->params);
    json_decref(drain->check);
    g_free(drain);
}

const json_t *drain_wait_check(const DrainWait *drain)
{
    return drain->check;
}

json_t *drain_wait(Watch *watch, json_t *params, const char *since, GError **error)
{
    DrainWait *drain = drain_wait_new(watch, params, since);

    while (drain_wait_poll(drain, error) && watch_pause(watch, error))
        continue;

    json_t *check = g_steal_pointer(&drain->check);

    drain_wait_free(drain);
    return check;
}
