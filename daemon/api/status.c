/* GET /v1/status. It is answered on the loop's thread, so it lists hosts but not VMs. */
#include "base/json_writer.h"
#include "base/text.h"
#include "base/units.h"
#include "daemon/api/encode.h"
#include "daemon/api/handlers.h"
#include "daemon/loop/cert_expiry.h"

#include <math.h>
#include <microhttpd.h>

#define MAX_LISTED 200
#define BYTES_PER_HOST 400
#define MIN_CACHED_HOSTS 1000
#define CACHED_MS SECOND_MS
#define JOULES_PER_KWH 3.6e6

/* Takes ownership of `value`. */
static void write_tree(GString *out, const char *key, json_t *value)
{
    g_autofree char *text = json_to_text(value, false);

    json_write_literal(out, key, g_strchomp(text));
    json_decref(value);
}

static void write_load(GString *out, const HostStatus *host)
{
    if (!host_status_has_load(host)) {
        json_write_text(out, "load", NULL);
        return;
    }
    json_write_open(out, "load", '{');
    for (int r = 0; r < RESOURCE_COUNT; r++) {
        if (resource_counts_on(r, host->spec))
            json_write_figure(out, resources[r].key, host->load.of[r]);
    }
    json_write_figure(out, "allocated", host->load.allocated);
    json_write_close(out, '}');
}

static json_t *encode_thresholds(const Thresholds *thresholds)
{
    json_t *object = json_object();

    for (int r = 0; r < RESOURCE_COUNT; r++)
        json_object_set_new(
            object, resources[r].key,
            json_pack("{s:f, s:f}", "low", thresholds->of[r].low, "high", thresholds->of[r].high));
    return object;
}

static bool has_own_thresholds(const Loop *loop, const HostStatus *host)
{
    const Threshold *common = loop_config(loop)->control->settings->thresholds.of;
    bool own = false;

    for (int r = 0; r < RESOURCE_COUNT; r++)
        own |= host->thresholds.of[r].low != common[r].low ||
               host->thresholds.of[r].high != common[r].high;
    return own;
}

static void write_host(GString *out, const Loop *loop, const HostStatus *host, const char *uri)
{
    const char *name = host->spec->name;
    const HostAccess *access =
        host->spec->can_power ? daemon_config_host(loop_config(loop), name) : NULL;
    const char *problem =
        host->state == HOST_UNKNOWN ? agents_info(loop_agents(loop), name).problem : NULL;

    json_write_open(out, NULL, '{');
    json_write_text(out, "name", name);
    json_write_text(out, "uri", uri);
    json_write_text(out, "state", host_state_name(host->state));
    json_write_flag(out, "drained", host->drained);
    json_write_flag(out, "warming", host->warming);
    json_write_flag(out, "overloaded", host_status_is_overloaded(host));
    json_write_figure(out, "report_age_s",
                      host->report_age_ms < 0 ? NAN : (double)host->report_age_ms / SECOND_MS);
    json_write_integer(out, "cpus", host->spec->cpus);
    json_write_integer(out, "memory_bytes", host->spec->memory_bytes);
    write_load(out, host);
    json_write_integer(out, "active_vms", host->active_vms);
    json_write_integer(out, "stopped_vms", host->stopped_vms);
    json_write_text(out, "power", power_state_names[host->power]);
    json_write_text(out, "power_driver", access ? power_driver_name(access->power.driver) : NULL);
    json_write_flag(out, "wake_proved", host->wake_proved);
    json_write_figure(out, "estimated_watts", host->watts);
    if (has_own_thresholds(loop, host))
        write_tree(out, "thresholds", encode_thresholds(&host->thresholds));
    if (host->drain_reason)
        json_write_text(out, "drain_reason", host->drain_reason);
    if (host->fenced)
        json_write_flag(out, "fenced", true);
    if (host->suspect)
        json_write_flag(out, "suspect", true);
    if (host->stay_note)
        json_write_text(out, "power_note", host->stay_note);
    if (problem)
        json_write_text(out, "problem", problem);
    json_write_close(out, '}');
}

/* The hosts to list: those from `first` to before `end` that are in `state`, up to `limit`. */
typedef struct {
    guint first;
    guint end;
    const char *state; /* or NULL */
    int64_t limit;     /* or 0 */
} HostPage;

static bool find_host(const Status *status, const char *name, guint *index, GError **error)
{
    g_autofree const char **names = g_new(const char *, status->hosts->len);

    for (*index = 0; *index < status->hosts->len; ++*index) {
        names[*index] = g_array_index(status->hosts, HostStatus, *index).spec->name;
        if (g_str_equal(names[*index], name))
            return true;
    }
    return text_unknown(error, "host", name, names, status->hosts->len);
}

static bool read_page(const json_t *params, const Status *status, HostPage *page, GError **error)
{
    const char *host = json_get_text(params, "host");
    const char *after = json_get_text(params, "after");
    guint only = 0;
    guint previous = 0;

    if ((host && !find_host(status, host, &only, error)) ||
        (after && !find_host(status, after, &previous, error)))
        return false;
    *page = (HostPage){
        .first = MAX(only, after ? previous + 1 : 0),
        .end = host ? only + 1 : status->hosts->len,
        .state = json_get_text(params, "state"),
        .limit = json_get_integer(params, "limit"),
    };
    return json_check_choice(params, "state", host_state_names, error);
}

static void write_hosts(GString *out, const Loop *loop, const Status *status, HostPage page)
{
    const GArray *configured = loop_config(loop)->control->hosts;
    const char *last = NULL;
    int64_t count = 0;
    bool more = false;

    json_write_open(out, "hosts", '[');
    for (guint i = page.first; i < page.end && !more; i++) {
        const HostStatus *host = &g_array_index(status->hosts, HostStatus, i);

        if (page.state && !g_str_equal(page.state, host_state_name(host->state)))
            continue;
        more = page.limit > 0 && count++ == page.limit;
        if (!more) {
            write_host(out, loop, host, g_array_index(configured, HostConfig, i).uri);
            last = host->spec->name;
        }
    }
    json_write_close(out, ']');
    if (more)
        json_write_text(out, "next", last);
}

/* Takes ownership of `answer`. The hosts skip Jansson, because there may be thousands. */
static char *write_with_hosts(json_t *answer, const Loop *loop, const Status *status, HostPage page)
{
    GString *out =
        g_string_sized_new((size_t)(page.end - MIN(page.first, page.end)) * BYTES_PER_HOST);

    write_tree(out, NULL, answer);
    json_write_reopen(out);
    write_hosts(out, loop, status, page);
    json_write_close(out, '}');
    return g_string_free(g_string_append_c(out, '\n'), false);
}

/* Counts the operations at stages `first` to `last`, and lists them up to MAX_LISTED. */
static int list_operations(json_t *list, const GPtrArray *operations, Stage first, Stage last)
{
    int count = 0;

    for (guint i = 0; i < operations->len; i++) {
        const OperationInfo *operation = operations->pdata[i];

        if (operation->stage < first || operation->stage > last)
            continue;
        count++;
        if (json_array_size(list) < MAX_LISTED)
            json_array_append_new(list, encode_operation(operation));
    }
    return count;
}

static void add_operations(json_t *answer, json_t *counts, const Controller *controller)
{
    g_autoptr(GPtrArray) all = controller_operations(controller);
    json_t *operations = json_array();
    json_t *proposals = json_array();
    int begun = list_operations(operations, all, STAGE_CHECKING, STAGE_FINISHING);
    int queued = list_operations(operations, all, STAGE_QUEUED, STAGE_QUEUED);
    int proposed = list_operations(proposals, all, STAGE_PROPOSED, STAGE_PROPOSED);

    json_object_set_new(answer, "operations", operations);
    json_object_set_new(answer, "proposals", proposals);
    json_object_set_new(counts, "operations", json_integer(begun + queued));
    json_object_set_new(counts, "proposals", json_integer(proposed));
}

static void add_plan_problems(json_t *answer, json_t *counts, const PlanSummary *plan)
{
    guint count = plan ? plan->unresolved->len : 0;
    json_t *unresolved = json_array();

    for (guint i = 0; i < MIN(count, MAX_LISTED); i++) {
        const Unresolved *item = &g_array_index(plan->unresolved, Unresolved, i);

        json_array_append_new(unresolved,
                              json_pack("{s:s, s:o, s:o}", "kind", cause_names[item->kind],
                                        "subject", json_from_text(item->subject), "reason",
                                        json_from_text(item->reason)));
    }
    json_object_set_new(answer, "unresolved", unresolved);
    json_object_set_new(counts, "unresolved", json_integer(count));
    json_object_set_new(
        answer, "warnings",
        plan ? json_from_texts((char **)plan->warnings->pdata, MIN(plan->warnings->len, MAX_LISTED))
             : json_array());
    json_object_set_new(answer, "failover",
                        plan && plan->failover_capacity >= 0
                            ? json_pack("{s:i, s:i}", "wanted", plan->settings->failover, "room",
                                        plan->failover_capacity)
                            : json_null());
}

static void add_expiry_warnings(json_t *answer, const Loop *loop)
{
    g_auto(GStrv) warnings = cert_expiry_warnings(loop);

    for (char **warning = warnings; warning && *warning; warning++)
        json_array_append_new(json_object_get(answer, "warnings"), json_from_text(*warning));
}

static int count_waiting(const Controller *controller)
{
    g_autoptr(GPtrArray) requests = controller_requests(controller);
    int count = 0;

    for (guint i = 0; i < requests->len; i++)
        count += ((const StartRequestInfo *)requests->pdata[i])->state == REQUEST_WAITING;
    return count;
}

static json_t *encode_overview(const Loop *loop, const Status *status, Instant now)
{
    const Settings *settings = controller_config(loop_controller(loop))->settings;

    // clang-format off
    return json_pack(
        "{s:s, s:o, s:o, s:s, s:s, s:b, s:o, s:o, s:b, s:o, s:b, s:o, s:o, s:{s:o, s:o, s:o, s:o}}",
        "version", PLACERD_VERSION,
        "time", json_from_time(now.wall_ms),
        "uptime_s", encode_duration(now.wall_ms - loop_counts(loop)->started_wall_ms),
        "mode", mode_names[status->mode],
        "policy", settings->policy,
        "power_enabled", settings->power.enabled,
        "window_s", encode_duration(settings->window_ms),
        "thresholds", encode_thresholds(&settings->thresholds),
        "paused", status->paused,
        "pause_reason", json_from_text(status->pause_reason),
        "quiet", status->quiet,
        "hold", json_from_text(status->hold),
        "alarms", json_from_texts((char **)status->alarms->pdata, status->alarms->len),
        "estimates",
            "watts", json_from_rounded(status->watts),
            "saved_watts", json_from_rounded(status->saved_watts),
            "used_kwh", json_from_rounded(status->used_joules / JOULES_PER_KWH),
            "saved_kwh", json_from_rounded(status->saved_joules / JOULES_PER_KWH));
    // clang-format on
}

static json_t *encode_leadership(const Leadership *leadership)
{
    return json_pack("{s:b, s:b, s:o, s:o}", "shared", leadership->shared, "leading",
                     leadership->leading, "leader", json_from_text(leadership->leader), "problem",
                     json_from_text(leadership->problem));
}

static json_t *encode_refusal(const Reload *reload)
{
    if (!reload->refusal)
        return json_null();
    return json_pack("{s:o, s:o}", "time", json_from_time(reload->wall_ms), "message",
                     json_from_text(reload->refusal));
}

static json_t *encode_recovery(const Controller *controller, const Status *status, Instant now)
{
    g_autoptr(GArray) unprotected = controller_unprotected_vms(controller, now, MAX_LISTED);

    return json_pack("{s:s, s:i, s:i, s:o}", "mode",
                     recovery_mode_names[controller_config(controller)->recovery.mode],
                     "protected_vms", status->protected_vms, "unprotected_vms",
                     status->unprotected_vms, "unprotected", encode_recovery_vms(unprotected));
}

static Reply make_reply(const Call *call)
{
    const Controller *controller = loop_controller(call->loop);
    Instant now = loop_now(call->loop);
    g_autoptr(Status) status = controller_status(controller, now);
    g_autoptr(GError) error = NULL;
    HostPage page;

    if (!read_page(call->params, status, &page, &error))
        return reply_error(error);

    json_t *answer = encode_overview(call->loop, status, now);
    json_t *counts = json_pack("{s:i}", "waiting_vms", count_waiting(controller));

    add_operations(answer, counts, controller);
    add_plan_problems(answer, counts, controller_plan(controller));
    add_expiry_warnings(answer, call->loop);
    json_object_set_new(answer, "counts", counts);
    json_object_set_new(answer, "recovery", encode_recovery(controller, status, now));
    json_object_set_new(answer, "maintenance", encode_maintenance(controller));
    json_object_set_new(answer, "reload_refused", encode_refusal(loop_last_reload(call->loop)));
    json_object_set_new(answer, "leadership",
                        encode_leadership(store_leadership(loop_store(call->loop))));
    return reply_text(MEDIA_JSON, write_with_hosts(answer, call->loop, status, page));
}

/*
 * The whole status of a large cluster takes megabytes, so clients that poll it share one reply for
 * a second. An order, a reload or an operation's next stage ends that at once.
 */
void handle_status(Call *call)
{
    CachedStatus *cached = &call->pool->status;
    int64_t now_ms = loop_now(call->loop).ms;
    uint64_t changes = loop_counts(call->loop)->changes;

    if (json_object_size(call->params) > 0 ||
        loop_config(call->loop)->control->hosts->len < MIN_CACHED_HOSTS) {
        call_end(call, make_reply(call));
        return;
    }
    if (now_ms >= cached->expires_ms || changes != cached->changes) {
        g_bytes_unref(cached->body);
        *cached = (CachedStatus){make_reply(call).body, now_ms + CACHED_MS, changes};
    }
    call_end(call, (Reply){MHD_HTTP_OK, MEDIA_JSON, .body = g_bytes_ref(cached->body)});
}
